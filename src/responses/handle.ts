import { RpcTarget } from "cloudflare:workers";
import type { Access, ReadStamp } from "../threads/access.ts";
import type { Lifecycle } from "../threads/lifecycle.ts";

/** A history that was stored here, as a JSON array. `isConversations`: its thread is a conversation's. */
export type StoredHistory = { items: Uint8Array; seen: ReadStamp; isConversations: boolean };

/** The history that a request continues. One that a socket kept may have no thread yet. */
export type EarlierHistory = Omit<StoredHistory, "seen"> & { key: string | undefined; seen?: ReadStamp };

/** One caller's view of one object. Fields, unlike methods, cannot be reached from outside it. */
export class RpcHandle extends RpcTarget {
  protected readonly lifecycle: Lifecycle;
  protected readonly access: Access;

  constructor(lifecycle: Lifecycle, access: Access) {
    super();
    this.lifecycle = lifecycle;
    this.access = access;
  }
}
