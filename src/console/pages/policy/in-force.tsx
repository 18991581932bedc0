// What holds beside a draft: the defaults, or for an owner the tenant's policy.
import type { JSX } from "preact";
import { DEFAULT_POLICY } from "../../../policy/defaults.ts";
import { overlay } from "../../../policy/overlay.ts";
import type { Policy, PolicyFields } from "../../../policy/schema.ts";
import { cheapModelsOf } from "../../../providers/index.ts";
import { useTenant } from "../../tenant.ts";
import { Notice } from "../../ui/states.tsx";
import { type Draft, draftOf, flatten, type Texts, treeOf } from "./draft.ts";
import { LISTS, type ListSpec, POLICY } from "./fields.ts";

interface Layers {
  under: Policy;
  own: PolicyFields;
}

/** Without `tenant`, the draft is the tenant's own policy. */
export function layersOf(draft: Draft, tenant: PolicyFields = {}): Layers {
  // An owner's cap is one more cap, and does not start from the tenant's.
  const { daily_usd: _daily, monthly_usd: _monthly, ...under } = overlay(DEFAULT_POLICY, tenant);
  return { under, own: treeOf(POLICY, draft) };
}

/** What holds for each field that is left empty. */
export function inheritedTexts({ under, own: { preset, merge, auxiliary } }: Layers): Texts {
  return flatten(overlay(under, { preset, merge, ...(auxiliary && { auxiliary }) }));
}

function Facts({ spec, row: { fields, lists } }: { spec: ListSpec; row: Draft }): JSX.Element {
  const cells = Object.entries(spec.columns).map(([path, { label, unit }]) => [label, fields[path], unit]);
  const nested = Object.entries(spec.lists ?? {}).map(([name, { noun }]) => {
    const texts = lists[name]?.map((row) => Object.values(row.fields).join(" › "));
    return [`${noun}s`, texts && (texts.join(", ") || "none")];
  });
  const given = [...cells, ...nested].filter(([, text]) => text !== undefined);
  return (
    <li class="facts">
      {given.map(([label, text, unit]) => (
        <span key={label}>
          {label} <b>{text}</b> {unit}
        </span>
      ))}
    </li>
  );
}

function FromTenant({ spec, rows, about }: { spec: ListSpec; rows: object[]; about: string }): JSX.Element {
  return (
    <div class="inherited">
      <p class="muted">{about}</p>
      <ul aria-label={`The tenant's ${spec.noun.toLowerCase()}s`}>
        {rows.map((row, index) => (
          <Facts key={index} spec={spec} row={draftOf(row)} />
        ))}
      </ul>
    </div>
  );
}

function Summarizers({ under, own }: Layers): JSX.Element | null {
  const { info } = useTenant();
  const listed = own.summarizers ?? under.summarizers;
  if (own.summarizers?.length || !info) return null;
  if (listed?.length)
    return <FromTenant spec={LISTS.summarizers} rows={listed} about="In force, from the tenant's policy:" />;
  const usable = info.upstreams.filter(({ pass_credential, has_key }) => has_key || !pass_credential);
  const upstream = usable.find((one) => cheapModelsOf(one).length > 0);
  if (upstream && !listed) {
    const models = cheapModelsOf(upstream).join(", then ");
    return <p class="muted">{`None is set, so the upstream "${upstream.name}" summarizes with ${models}.`}</p>;
  }
  return (
    <Notice tone="warn">
      <strong>There is no summarizer,</strong> so checkpoints are ledger-only.{" "}
      {!listed && "Only a preset upstream that has a key brings a cheap model of its own. Add one here."}
    </Notice>
  );
}

function Rules({ under, own }: Layers): JSX.Element | null {
  const all = overlay(under, own).models ?? [];
  const inherited = all.slice(own.models?.length ?? 0);
  if (inherited.length > 0) {
    return (
      <FromTenant
        spec={LISTS.models}
        rows={inherited}
        about="In force after this owner's rules, from the tenant's policy:"
      />
    );
  }
  return all.length > 0 ? null : (
    <p class="muted">No rules. Windows and prices come from the provider or the bundled list.</p>
  );
}

/** For each list, what is in force beyond its own rows. */
export const IN_FORCE = { summarizers: Summarizers, models: Rules };
