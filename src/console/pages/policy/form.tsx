import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, type Reply } from "../../api.ts";
import { counted } from "../../format.ts";
import { useAction } from "../../hooks.ts";
import { useTenant } from "../../tenant.ts";
import { Control, Presets, Rows } from "./controls.tsx";
import { type Draft, draftOf, faultsOf, flatten, patchOf, type Texts } from "./draft.ts";
import { FIELDS, LISTS, PRESETS, SECTIONS } from "./fields.ts";

type Policies = Reply<"getPolicy">;

function savedDraft({ policy, overrides }: Policies, owner?: string): Draft {
  return draftOf(owner ? (overrides.find((override) => override.owner === owner)?.policy ?? {}) : policy);
}

/** What holds for each field that is left empty. The API does not say which default lies under a field that is set. */
function inheritedBy({ policy, effective }: Policies, { fields }: Draft, owner?: string): Texts {
  const hidden = owner ? {} : { ...flatten(policy), ...(policy.preset && { trigger_tokens: "" }) };
  const known = Object.entries(flatten(effective)).filter(([path]) => !(path in hidden));
  const preset = PRESETS.find(({ name }) => name === fields.preset);
  return { ...Object.fromEntries(known), ...(preset && { trigger_tokens: String(preset.trigger) }) };
}

/** With `owner`, it edits that owner's override. `loaded` is the tenant's own either way. */
export function PolicyForm({ loaded, owner }: { loaded: Policies; owner?: string }): JSX.Element {
  const { tenant, refresh } = useTenant();
  const [policies, setPolicies] = useState(loaded);
  const saved = savedDraft(policies, owner);
  const [draft, setDraft] = useState(saved);
  const { busy, error, run } = useAction();
  const form = useRef<HTMLFormElement>(null);
  const [isMarked, setMarked] = useState(false);
  useLayoutEffect(() => {
    const marked = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    marked?.focus();
    setMarked(Boolean(marked));
  }, [error]);

  const patch = patchOf(saved, draft);
  const changes = Object.keys(patch).length;
  const faults = faultsOf(error);
  const inherited = inheritedBy(policies, draft, owner);
  const edit = (fields: Texts): void => setDraft((last) => ({ ...last, fields: { ...last.fields, ...fields } }));
  const discard = async (): Promise<void> => setDraft(saved);
  const save = async (): Promise<void> => {
    const next = await call("patchPolicy", { tenant }, { query: { owner }, body: patch });
    setPolicies(owner ? { ...next, effective: policies.effective } : next);
    setDraft(savedDraft(next, owner));
    refresh();
  };
  const isNew = policies.version !== loaded.version;
  const status =
    changes > 0
      ? counted(changes, "unsaved change")
      : isNew
        ? `Saved as version ${policies.version}`
        : `Version ${policies.version}`;

  return (
    <form
      ref={form}
      class="policy"
      onSubmit={(event) => {
        event.preventDefault();
        run(save);
      }}
    >
      {SECTIONS.map(({ title, about, fields, list }) => (
        <section key={title} class="card" aria-label={title}>
          <div>
            <h2>{title}</h2>
            <p class="muted">{about}</p>
          </div>
          <div class="fields">
            {fields.map((path) =>
              path === "preset" ? (
                <Presets
                  key={path}
                  trigger={draft.fields.trigger_tokens || inherited.trigger_tokens}
                  onChoose={(preset) => edit({ preset, trigger_tokens: "" })}
                />
              ) : (
                <Control
                  key={path}
                  spec={FIELDS[path]}
                  text={draft.fields[path]}
                  inherited={inherited[path]}
                  error={faults[path]}
                  onInput={(text) => edit({ [path]: text })}
                />
              ),
            )}
            {list && (
              <Rows
                name={list}
                spec={owner ? { ...LISTS[list], unset: "As in the tenant's policy." } : LISTS[list]}
                rows={draft.lists[list] ?? []}
                faults={faults}
                onChange={(rows) => setDraft((last) => ({ ...last, lists: { ...last.lists, [list]: rows } }))}
              />
            )}
          </div>
        </section>
      ))}
      <div class="save-bar">
        <p role="status" class={error ? "error" : isNew && changes === 0 ? "good" : "muted"}>
          {error ? `Not saved. ${isMarked ? "Correct the marked fields." : error}` : status}
        </p>
        <button type="button" aria-disabled={changes === 0} onClick={() => run(discard)}>
          Discard
        </button>
        <button type="submit" class="primary" aria-disabled={changes === 0} aria-busy={busy}>
          Save
        </button>
      </div>
    </form>
  );
}
