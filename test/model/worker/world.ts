// One scenario's tenant, and the checks that have to ask the gateway.

import { checkSystemEntries } from "../../support/upstream/messages.ts";
import { Rejection } from "../../support/upstream/rejection.ts";
import { createTenant, json, send, serve, type TestTenant, UPSTREAM_KEY } from "../../support/worker.ts";
import type { Scenario } from "../actions.ts";
import { checkItems } from "./folding.ts";
import { beginning, type Client, type History, MARKS, marksIn, marksOf, type Packed } from "./history.ts";
import { Home, type Place } from "./homes.ts";
import { checkPins, PINS } from "./pins.ts";
import { platform } from "./platform.ts";
import { Broken, brief, checkOrigin, type Folding, must } from "./promises.ts";
import { Provider } from "./provider.ts";
import { Handed } from "./retention.ts";
import { Usage } from "./usage.ts";

/** "cmp_" and the thread's key. */
const ID_THREAD_LENGTH = 28;

export class World {
  readonly provider = new Provider();
  readonly usage = new Usage();
  readonly handed = new Handed();
  readonly counts: Record<string, number> = {};
  readonly policy = { trigger_tokens: 0, mode: "on" };
  /** The highest trigger so far. */
  trigger = 0;
  tenant!: TestTenant;
  owners: Pick<TestTenant, "key" | "post" | "request">[] = [];
  clients: Client[] = [];
  keepsText = true;
  /** Goes up when threads expire or one is deleted. */
  era = 0;
  /** Storage may fail under the requests that are being made. */
  shaken = false;
  granted = false;
  /** A request was sent again without its thinking. */
  rebound = false;
  /** The items of the latest exchange, to show with a failure. */
  last: Record<string, any[]> = {};
  /** How often a client has edited an old item, or gone back to before an edit. */
  #rewrites = 0;
  readonly #checkpoints = new Map<string, { text: string; owner: number; home: Home }>();
  readonly #homes = new Map<string, Home>();
  readonly #read = { "plaintext.disclosed": 0, recall: 0 };

  async open({ client: { named, dialect, style }, trigger, keepsNoText }: Scenario) {
    const url = `${serve(this.provider.fetch, "provider.example.com")}/v1`;
    this.trigger = this.policy.trigger_tokens = trigger;
    this.tenant = await createTenant(send, this.provider.upstream, url, {
      ...this.policy,
      retention_days: keepsNoText ? 0 : 30,
    });
    this.keepsText = platform.keepsText = !keepsNoText;
    // A summary that is made in the background may go with its thread, or with the object that waits for it.
    this.provider.onSummary = () => this.usage.summaries.add(!this.keepsText && !this.shaken);
    this.owners = [this.tenant, await this.tenant.newKey("other")];
    platform.secrets = new RegExp(
      [MARKS.source, PINS.source, UPSTREAM_KEY, ...this.owners.map(({ key }) => key)].join("|"),
    );
    const wanted = keepsNoText && (style === "stored" || style === "conversation") ? "threshold" : style;
    const fitting = dialect === "responses" || wanted === "threshold" ? wanted : "plain";
    this.clients = [{ dialect, style: fitting, owner: 0, thread: named && "first", history: beginning(dialect) }];
  }

  count(what: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  homeOf({ owner, thread }: Place) {
    const key = `${owner}/${thread}`;
    if (!this.#homes.has(key)) this.#homes.set(key, new Home());
    return this.#homes.get(key) as Home;
  }

  homesOf(owner: number) {
    return [...this.#homes].filter(([key]) => key.startsWith(`${owner}/`)).map(([, home]) => home);
  }

  /** Whether any thread may have this text. */
  holds(mark: string) {
    return [...this.#homes.values()].some(({ marks }) => marks.has(mark));
  }

  madeIn(checkpoint: string | null | undefined) {
    return this.#checkpoints.get(checkpoint ?? "")?.home;
  }

  /** A thread is gone, or all are. */
  forget(place?: Place) {
    this.era++;
    if (place) this.#homes.delete(`${place.owner}/${place.thread}`);
    else this.#homes.clear();
  }

  /** Notes a request that is about to be made. */
  sending(place: Place, { truth }: History) {
    const { marks } = this.homeOf(place);
    for (const each of marksOf(truth)) marks.add(each);
  }

  packing({ owner, thread }: Place, { truth, packed = [] }: History, checkpoint?: string): Packed[] {
    return [...packed, { length: truth.length, era: this.era, owner, thread, checkpoint }];
  }

  /** Notes that a client goes on from `next`, and returns that. */
  changed(history: History, next: History) {
    const editsIn = ({ truth }: History) => truth.reduce((all, { edits = 0 }) => all + edits, 0);
    if (editsIn(history) !== editsIn(next)) this.#rewrites++;
    return next;
  }

  /** From a client's third rewrite on, a history may go unarchived, once the operator has been told. */
  async #keepsRewriting() {
    return (
      this.#rewrites >= 3 && (await json(this.tenant.admin("GET", "/audit?action=thread.rewritten"))).data.length > 0
    );
  }

  async #checkAudited(action: "plaintext.disclosed" | "recall") {
    const read = ++this.#read[action];
    const entries = await (await this.tenant.admin("GET", `/audit/export?action=${action}`)).text();
    must("sealed", entries.split("\n").length > read, `text left the gateway with no ${action} entry in the audit log`);
  }

  /** Checks a checkpoint that went upstream, or into a summary item. True when it is seen for the first time. */
  async checkCheckpoint(place: Place, history: History, folding: Folding) {
    const { owner } = place;
    const { truth, packed } = history;
    const { id, text } = folding;
    const unread = checkOrigin(truth, folding, this.provider.summaries);
    const known = this.#checkpoints.get(id);
    must("stable", !known || known.text === text, () => {
      const changed = text.split("\n").find((line) => !known?.text.split("\n").includes(line));
      return `the text of ${id} has changed, in ${brief(changed)}`;
    });
    must("exact", !known || known.owner === owner || packed, `${id} was made for another owner`);
    const home = this.homeOf(place);
    home.checkpoints.add(id);
    if (known) return false;
    // An inherited one may be seen in the fork first, but its id begins as those of the thread that made it do.
    const homes = this.homesOf(owner);
    const kin = [...this.#checkpoints].find(
      ([other, made]) => other.startsWith(id.slice(0, ID_THREAD_LENGTH)) && homes.includes(made.home),
    );
    this.#checkpoints.set(id, { text, owner, home: kin?.[1].home ?? home });
    if (!this.keepsText) this.handed.add(history);
    // One that the client brought was made in its own time.
    if (packed?.at(-1)?.checkpoint !== id) checkPins(this, place, folding);
    await this.#checkKept(place, history, folding, unread);
    return true;
  }

  async #checkKept(place: Place, { truth, packed }: History, { id, text, folded }: Folding, unread: string[]) {
    const { owner, thread } = place;
    const ledgerOnly = text.includes("ledger-only checkpoint");
    this.count(ledgerOnly ? "ledger-only checkpoints" : "summarized checkpoints");
    // What a summary item stands for stays in the archive of the thread that made it. Recall follows it there, for the
    // same owner and until it expires. A summarizer that is catching up gets only the item's ledger from another thread.
    const beyond = (reachable: (item: Packed) => boolean) => {
      const length = packed?.findLast((item) => !this.keepsText || !reachable(item))?.length ?? 0;
      return new Set(marksOf(truth.slice(0, length)));
    };
    const gone = beyond((item) => item.era === this.era && item.owner === owner);
    const elsewhere = beyond((item) => item.era === this.era && item.owner === owner && item.thread === thread);
    const skipped = unread.filter((each) => !elsewhere.has(each));
    must("kept", ledgerOnly || skipped.length === 0, `the summarizer never read ${brief(skipped)}, which ${id} folds`);
    const archived = folded.filter((each) => !gone.has(each));
    const query = archived[text.length % archived.length];
    if (!query || platform.outage === "reads" || this.homeOf(place).isDeleted) return;
    const recall = () => this.owners[owner].post("/v1/recall", { checkpoint: id, query });
    // Another turn may evict the thread's object under the first try.
    const reply = await recall().then((first) => (first.status === 503 && this.shaken ? recall() : first));
    const found = await reply.text();
    if (!this.keepsText) return must("sealed", !found.includes(query), "recall finds text where none may be stored");
    // The first search of a checkpoint writes its index.
    if (platform.outage === "writes" && reply.status === 503) return;
    if (platform.outage === "audit") return must("sealed", !reply.ok, "a recall was answered with the audit log out");
    if (ledgerOnly && !reply.ok && (await this.#keepsRewriting()))
      return this.count("checkpoints of rewritten histories");
    must("kept", reply.ok && found.includes(query), `${id} folds ${query}, and recall answers ${brief(found)}`);
    await this.#checkAudited("recall");
  }

  /** Checks a summary item that was made for `history`. `content` is a text that holds it. Returns its checkpoint's id. */
  async checkItem(place: Place, history: History, content: string) {
    const sealed = /(^|\n)fg1\./.test(content);
    this.count(sealed ? "sealed items" : "plaintext items");
    if (sealed) must("sealed", marksIn(content).length === 0, "a sealed item is readable");
    else {
      must("sealed", this.granted && platform.outage !== "audit", "a plaintext item went out with no grant or audit");
      await this.#checkAudited("plaintext.disclosed");
    }
    if (!this.keepsText) this.handed.add(history);
    if (platform.outage === "audit") return undefined;
    const reply = await this.tenant.admin("POST", "/unseal", { reason: "A test", item: content });
    must("portable", reply.ok, `the operator cannot open an item: HTTP ${reply.status}`);
    const { items, dialect } = await json(reply);
    this.last.unsealed = items;
    let folding: Folding | undefined;
    try {
      if (dialect === "messages") checkSystemEntries(items);
      folding = checkItems(history, items);
    } catch (error) {
      const isFinding = error instanceof Broken || error instanceof Rejection;
      throw isFinding ? new Broken("portable", `in an unsealed item, ${error.message}`) : error;
    }
    if (!folding) return undefined;
    await this.checkCheckpoint(place, history, folding);
    // A thread that never had a pin may hand back a checkpoint that it was brought, with the pins of another.
    if (this.homeOf(place).pins.size + this.homeOf(place).unpinned.size > 0) checkPins(this, place, folding);
    return folding.id;
  }
}
