// A machine's clock can be set back. In workerd, the clock of an object that is in memory then stands still until the
// machine's has caught up, and neither the object's alarm nor its timers fire. A new request does see the new time.
import { LRUCache } from "lru-cache";

/** A smaller step back is waited out. */
const TOLERATED_MS = 10_000;

interface Restartable {
  restartIfAhead(now: number): Promise<void>;
}

/** How to reach each object that this isolate has called lately. */
const called = new LRUCache<string, () => Restartable>({ max: 1_000 });
let lastRequestAt = 0;

/** Whether `time` is less than `ms` ago. A time from before the clock was set back can lie as far ahead. */
export function isRecent(time: number, ms: number): boolean {
  return Math.abs(Date.now() - time) < ms;
}

/** The named object, which is remembered for `restartStoppedObjects`. */
export function objectNamed<Stub extends Restartable>(
  namespace: { getByName(name: string): Stub },
  name: string,
): Stub {
  called.set(name, () => namespace.getByName(name));
  return namespace.getByName(name);
}

/** Takes the time of each new request, and does nothing unless that shows that the clock was set back. */
export async function restartStoppedObjects(now: number): Promise<void> {
  const wasSetBack = now < lastRequestAt - TOLERATED_MS;
  lastRequestAt = now;
  if (wasSetBack) await Promise.allSettled([...called.values()].map((reach) => reach().restartIfAhead(now)));
}

/** Drops an object from memory if its clock is ahead of `now`. What the object has stored stays. */
export function restartIfAhead(object: { abort(reason: string): void }, now: number): void {
  if (Date.now() > now + TOLERATED_MS) object.abort("The clock was set back.");
}
