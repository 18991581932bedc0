// Runs in the Worker. Each thread is asked for itself, so the tenant holds no text, and an erased thread leaves none.
import { isRefusal } from "../../base/errors.ts";
import type { Page } from "../../tenants/db/paging.ts";
import { cursorAfter, type ListedThread } from "../../tenants/threads/list.ts";
import type { TenantConfig } from "../../tenants/types.ts";
import { operate } from "./reading.ts";
import type { Subject } from "./shapes.ts";

/** How many threads one call reads. It is far below the subrequests that an invocation may make. */
export const MAX_READ = 200;
const AT_ONCE = 8;

/** The first `limit` of these threads in which all the words were typed, and how many had to be read for them. */
export async function searchThreads(
  tenant: TenantConfig,
  listed: Page<ListedThread>,
  words: string[],
  limit: number,
): Promise<Page<ListedThread & Subject> & { read: number }> {
  const subjectOf = ({ id }: ListedThread): Promise<Subject | undefined> =>
    operate(tenant, id, async (operator) => operator.subject(words)).catch((error: unknown) => {
      // It has expired since it was listed.
      if (!isRefusal(error) || error.status !== 404) throw error;
      return undefined;
    });
  const data: (ListedThread & Subject)[] = [];
  let read = 0;
  while (read < listed.data.length && data.length < limit) {
    const rows = listed.data.slice(read, read + Math.min(AT_ONCE, limit - data.length));
    const subjects = await Promise.all(rows.map(subjectOf));
    data.push(...rows.flatMap((row, index) => (subjects[index] ? [{ ...row, ...subjects[index] }] : [])));
    read += rows.length;
  }
  const stop = read < listed.data.length && listed.data[read - 1];
  return { data, read, next_cursor: stop ? cursorAfter(stop) : listed.next_cursor };
}
