import { isNewestKey, masterKeys, wrapKeys } from "../../sealing/master-keys.ts";
import { append } from "../audit/log.ts";
import { recordOf, Store } from "../db/store.ts";

export interface Wrapping {
  tenant: string;
  master_key: string;
  state: "current" | "rewrapped" | "old" | "key_missing";
}

/** The state by this isolate's secret. The Worker judges each object's answer anew, since an object's can be older. */
export function judged(found: Wrapping): Wrapping {
  const age = masterKeys().findIndex(({ id }) => id === found.master_key);
  if (age !== 0) return { ...found, state: age < 0 ? "key_missing" : "old" };
  return found.state === "rewrapped" ? found : { ...found, state: "current" };
}

/** Says which master key wraps the tenant's data keys. With an actor, it first moves them to the key `newest`. */
export function wrapping(storage: DurableObjectStorage, actor?: string, newest?: string): Wrapping | undefined {
  const record = recordOf(storage);
  if (!record) return undefined;
  const found = judged({ tenant: record.name, master_key: record.wrapped.master, state: "current" });
  if (found.state !== "old" || actor === undefined || !isNewestKey(newest)) return found;

  const store = new Store(storage, record);
  const wrapped = wrapKeys(record.id, store.dataKeys);
  storage.transactionSync(() => {
    storage.kv.put("tenant", { ...record, wrapped });
    append(store, { actor, action: "master_key.rotated", details: { from: found.master_key, to: wrapped.master } });
  });
  return { ...found, master_key: wrapped.master, state: "rewrapped" };
}
