// When the tenant's cache has expired, a turn is read and its thread is asked while the key is being checked, so that the
// two calls overlap. Until that check nothing is stored, sent upstream or answered, and the work is used only if the check
// finds the very same caller.
import { waitUntil } from "cloudflare:workers";
import type { Buffer } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import type { Dialect } from "../../dialects/dialect.ts";
import { windowOf } from "../../providers/models.ts";
import type { Context } from "../context.ts";
import type { Reservation } from "../memory.ts";
import { readRequest } from "./read.ts";
import { MAX_BODY_BYTES, readBytes } from "./read-bytes.ts";
import { type PreviewedRequest, ThreadClient } from "./thread-client.ts";

/** `request` is undefined where it could not be read ahead. */
type Work = { bytes: Promise<Buffer>; request: Promise<PreviewedRequest | undefined> };

async function readAndPreview(context: Context, dialect: Dialect, bytes: Promise<Buffer>): Promise<PreviewedRequest> {
  const request = await readRequest(context, dialect, "turn", { bytes, isUnchecked: true });
  const isPlanned = request.access.listed && !request.compaction.asked;
  const event = { type: request.compaction.enabled ? "request" : "count" } as const;
  return { ...request, previewed: isPlanned ? await new ThreadClient(request).preview(event) : undefined };
}

async function stillHolds({ caller, target }: PreviewedRequest, checked: Context): Promise<boolean> {
  if (!isDeepStrictEqual(caller, checked.caller)) return false;
  return target.window === (await windowOf(caller.policy, target.upstream, target.model));
}

export class HeadStart {
  readonly #dialect: Dialect;
  /** Let go once it is taken, so that the body is not held while a reply streams. */
  #work: Work | undefined;

  /** Undefined for a body that may have to be shed, since that cannot be read twice. `context` has the expired caller. */
  static begin(context: Omit<Context, "log">, dialect: Dialect): HeadStart | undefined {
    const length = Number(context.http.headers.get("content-length"));
    return length > 0 && length <= MAX_BODY_BYTES ? new HeadStart({ ...context, log: {} }, dialect) : undefined;
  }

  private constructor(context: Context, dialect: Dialect) {
    const bytes = readBytes(context);
    this.#dialect = dialect;
    this.#work = { bytes, request: readAndPreview(context, dialect, bytes).catch(() => undefined) };
  }

  /** The request as the `checked` caller's. It can be taken once. */
  async take(checked: Context): Promise<PreviewedRequest> {
    const { bytes, request } = this.#work as Work;
    this.#work = undefined;
    const early = await request;
    if (!early || !(await stillHolds(early, checked))) return readRequest(checked, this.#dialect, "turn", { bytes });
    Object.assign(checked.log, early.log);
    return { ...early, ...checked };
  }

  /**
   * Of work that was never taken, only the body is waited for, which a client must be able to send in order to get its
   * refusal. The time that the rest takes would tell a refused key about the thread.
   */
  async end(memory: Reservation): Promise<void> {
    if (!this.#work) return;
    waitUntil(memory.keepDuring(this.#work.request));
    await this.#work.bytes.catch(() => undefined);
  }
}
