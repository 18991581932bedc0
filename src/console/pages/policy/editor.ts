// The state of the policy form.
import { useLayoutEffect, useState } from "preact/hooks";
import { layerOf } from "../../../policy/overlay.ts";
import { call, type Reply } from "../../api.ts";
import { useWatched } from "../../hooks.ts";
import { useTenant } from "../../tenant.ts";
import { type Draft, draftOf, faultsOf, patchOf, type Texts } from "./draft.ts";
import { editKey, readEdit, writeEdit } from "./edits.ts";
import { type Edit, rebase } from "./rebase.ts";

export type Policies = Reply<"getPolicy">;

export interface Editor extends Edit {
  policies: Policies;
  /** How many fields the draft changes. */
  changes: number;
  /** The version that this form last saved. */
  saved?: number;
  /** Why the gateway refused the last save, by place, where nothing has been edited since. */
  faults: Texts;
  change(draft: Draft): void;
  discard(): void;
  save(): Promise<void>;
  removeOverride(): Promise<void>;
}

/** Of the last save. */
type Outcome = { saved?: number; refused?: { sent: Draft; message: string } };

function untouched(version: number, base: Draft): Edit {
  return { version, base, draft: base, conflicts: {} };
}

function isConflict(error: unknown): boolean {
  return (error as Error).cause === "version_conflict";
}

/** With `owner`, it edits that owner's override. */
export function useEditor(loaded: Policies, owner?: string): Editor {
  const { tenant, refresh } = useTenant();
  const [policies, setPolicies] = useState(loaded);
  const [{ saved, refused }, setOutcome] = useState<Outcome>({});
  const key = editKey(tenant, owner);
  const draftIn = (from: Policies): Draft => draftOf(layerOf(from, owner));
  const read = (): Edit => readEdit(key) ?? untouched(loaded.version, draftIn(loaded));
  const write = (edit: Edit): void => writeEdit(key, edit);
  const moveTo = (next: Policies, edit = read()): void => {
    setPolicies(next);
    write(rebase(edit, next.version, draftIn(next)));
  };
  const catchUp = async (): Promise<Policies> => {
    const latest = await call("getPolicy", { tenant });
    moveTo(latest);
    return latest;
  };
  const edit = useWatched(window, "draftchange", read);
  useLayoutEffect(() => moveTo(loaded), []);

  async function send(sent: Edit): Promise<void> {
    const query = { owner, if_version: String(sent.version) };
    try {
      const next = await call("patchPolicy", { tenant }, { query, body: patchOf(sent.base, sent.draft) });
      // What differs from the draft that was sent has been typed since.
      moveTo(next, { ...read(), base: sent.draft, conflicts: {} });
      setOutcome({ saved: next.version });
      refresh();
    } catch (error) {
      setOutcome({ refused: { sent: sent.draft, message: (error as Error).message } });
      if (!isConflict(error)) throw error;
      const latest = await catchUp();
      const moved = rebase(sent, latest.version, draftIn(latest));
      if (Object.keys(moved.conflicts).length === 0) await send(moved);
    }
  }

  return {
    ...edit,
    policies,
    changes: Object.keys(patchOf(edit.base, edit.draft)).length,
    saved,
    faults: refused ? faultsOf(refused.sent, refused.message, edit.draft) : {},
    change: (draft) => write({ ...read(), draft }),
    discard() {
      write(untouched(edit.version, edit.base));
      setOutcome({});
    },
    save() {
      write({ ...read(), conflicts: {} });
      return send(read());
    },
    async removeOverride() {
      try {
        const next = await call(
          "putPolicy",
          { tenant },
          { query: { owner, if_version: String(edit.version) }, body: {} },
        );
        moveTo(next, untouched(next.version, draftIn(next)));
        setOutcome({ saved: next.version });
        refresh();
      } catch (error) {
        if (isConflict(error)) await catchUp();
        throw error;
      }
    },
  };
}
