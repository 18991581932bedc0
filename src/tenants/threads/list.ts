import { Refusal } from "../../base/errors.ts";
import { type Page, type PageQuery, pageOf, where } from "../db/paging.ts";
import type { Store } from "../db/store.ts";
import { type ShownFailure, showFailure } from "./activity.ts";

export type ThreadRow = {
  id: string;
  name: string | null;
  owner: string;
  created_at: string;
  used_at: string;
  model: string | null;
  tokens: number;
  unfolded_tokens: number;
  requests: number;
  compactions: number;
};

export type ListedThread = ThreadRow & { last_failure: ShownFailure | null };

export interface ThreadQuery extends PageQuery {
  owner?: string;
  search?: string;
  since?: string;
  until?: string;
  active_since?: string;
  active_until?: string;
  failed_since?: string;
}

const COLUMNS = "id, name, owner, created_at, used_at, model, tokens, unfolded_tokens, requests, compactions";
const SELECT = `SELECT ${COLUMNS} FROM threads`;
const FAILURE = "coalesce(ongoing, failure)";
/** Its parameter is a span, as a JSON pair of which either end may be null. */
const ACTIVE = `EXISTS (
  SELECT 1 FROM (SELECT ? AS span), json_each(coalesce(periods, json_array(json_array(created_at, used_at))))
  WHERE (value ->> 1 >= span ->> 0) IS NOT 0 AND (value ->> 0 < span ->> 1) IS NOT 0)`;

/** The cursor for the threads that come after this one. */
export function cursorAfter({ used_at, id }: ThreadRow): string {
  return used_at + id;
}

export function listThreads(store: Store, query: ThreadQuery): Page<ListedThread> {
  const { active_since, active_until, failed_since } = query;
  const [clause, ...values] = where({
    "used_at || id < ?": query.cursor,
    "owner = ?": query.owner,
    "instr(lower(id || ' ' || coalesce(name, '') || ' ' || owner), lower(?))": query.search,
    "used_at >= ?": query.since,
    "used_at < ?": query.until,
    [ACTIVE]: (active_since ?? active_until) && JSON.stringify([active_since, active_until]),
    [`${FAILURE} ->> 'at' >= ?`]: failed_since && Date.parse(failed_since),
  });
  const sql = `SELECT ${COLUMNS}, ${FAILURE} AS failed FROM threads ${clause} AND listed
    ORDER BY used_at DESC, id DESC LIMIT ?`;
  const rows = store
    .run<ThreadRow & { failed: string | null }>(sql, ...values, query.limit + 1)
    .map(({ failed, ...row }) => ({ ...row, last_failure: failed ? showFailure(JSON.parse(failed)) : null }));
  return pageOf(rows, query.limit, cursorAfter);
}

/** Finds a thread by its key, or else by the client's own id for it. */
export function findThread(store: Store, idOrName: string): ThreadRow {
  const byId = store.run<ThreadRow>(`${SELECT} WHERE listed AND id = ?`, idOrName);
  const found = byId.length > 0 ? byId : store.run<ThreadRow>(`${SELECT} WHERE listed AND name = ? LIMIT 10`, idOrName);
  if (!found[0]) throw new Refusal(404, "unknown_thread", "This tenant has no such thread. It may have expired.");
  if (found.length === 1) return found[0];
  const choices = found.map(({ id, owner }) => `${id} (${owner})`).join(", ");
  throw new Refusal(409, "ambiguous_thread", `Several threads have this name. Use an id: ${choices}.`);
}
