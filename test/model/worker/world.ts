// One scenario's tenant, and the checks that have to ask the gateway.
import { createTenant, json, send, serve, type TestTenant, UPSTREAM_KEY } from "../../support/worker.ts";
import type { Scenario } from "../actions.ts";
import { beginning, type Client, type History, MARKS, marksIn, type Packed } from "./history.ts";
import { platform } from "./platform.ts";
import { Broken, brief, checkItems, checkOrigin, type Folding, must } from "./promises.ts";
import { Provider } from "./provider.ts";

export class World {
  readonly provider = new Provider();
  readonly counts: Record<string, number> = {};
  readonly policy = { trigger_tokens: 0, mode: "on" };
  /** The highest trigger so far. */
  trigger = 0;
  tenant!: TestTenant;
  owners: Pick<TestTenant, "key" | "post">[] = [];
  clients: Client[] = [];
  /** Goes up when the threads expire. */
  era = 0;
  granted = false;
  /** A request was sent again without its thinking. */
  rebound = false;
  /** The items of the latest exchange, to show with a failure. */
  last: Record<string, any[]> = {};
  readonly #checkpoints = new Map<string, { text: string; owner: number }>();
  readonly #read = { "plaintext.disclosed": 0, recall: 0 };

  async open({ client: { named, dialect, style }, trigger }: Scenario) {
    const url = `${serve(this.provider.fetch, "provider.example.com")}/v1`;
    this.trigger = this.policy.trigger_tokens = trigger;
    this.tenant = await createTenant(send, this.provider.upstream, url, this.policy);
    this.owners = [this.tenant, await this.tenant.newKey("other")];
    platform.secrets = new RegExp([MARKS.source, UPSTREAM_KEY, ...this.owners.map(({ key }) => key)].join("|"));
    const fitting = dialect === "responses" || style === "threshold" ? style : "plain";
    this.clients = [{ dialect, style: fitting, owner: 0, thread: named && "first", history: beginning(dialect) }];
  }

  count(what: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  packing({ owner, thread }: Client, { truth, packed = [] }: History): Packed[] {
    return [...packed, { length: truth.length, era: this.era, owner, thread }];
  }

  async #checkAudited(action: "plaintext.disclosed" | "recall") {
    const read = ++this.#read[action];
    const entries = await (await this.tenant.admin("GET", `/audit/export?action=${action}`)).text();
    must("sealed", entries.split("\n").length > read, `text left the gateway with no ${action} entry in the audit log`);
  }

  /** Checks a checkpoint that went upstream, or into a summary item. */
  async checkCheckpoint({ owner, thread }: Client, { truth, packed }: History, folding: Folding) {
    const { id, text, folded } = folding;
    const unread = checkOrigin(truth, folding, this.provider.summaries);
    const known = this.#checkpoints.get(id);
    must("stable", !known || known.text === text, () => {
      const changed = text.split("\n").find((line) => !known?.text.split("\n").includes(line));
      return `the text of ${id} has changed, in ${brief(changed)}`;
    });
    must("exact", !known || known.owner === owner || packed, `${id} was made for another owner`);
    if (known) return;
    this.#checkpoints.set(id, { text, owner });
    const ledgerOnly = text.includes("ledger-only checkpoint");
    this.count(ledgerOnly ? "ledger-only checkpoints" : "summarized checkpoints");
    // What a summary item stands for stays in the archive of the thread that made it. Recall follows it there, for the
    // same owner and until it expires. A summarizer that is catching up gets only the item's ledger from another thread.
    const beyond = (reachable: (item: Packed) => boolean) => {
      const length = packed?.findLast((item) => !reachable(item))?.length ?? 0;
      return new Set(marksIn(truth.slice(0, length).map(({ json }) => json)));
    };
    const gone = beyond((item) => item.era === this.era && item.owner === owner);
    const elsewhere = beyond((item) => item.era === this.era && item.owner === owner && item.thread === thread);
    const skipped = unread.filter((each) => !elsewhere.has(each));
    must("kept", ledgerOnly || skipped.length === 0, `the summarizer never read ${brief(skipped)}, which ${id} folds`);
    const archived = folded.filter((each) => !gone.has(each));
    const query = archived[text.length % archived.length];
    if (!query || platform.outage === "reads") return;
    const reply = await this.owners[owner].post("/v1/recall", { checkpoint: id, query });
    const found = await reply.text();
    if (platform.outage === "audit") return must("sealed", !reply.ok, "a recall was answered with the audit log out");
    must("kept", reply.ok && found.includes(query), `${id} folds ${query}, and recall answers ${brief(found)}`);
    await this.#checkAudited("recall");
  }

  /** Checks a summary item that was made for `history`. `content` is a text that holds it. */
  async checkItem(client: Client, history: History, content: string) {
    const sealed = /(^|\n)fg1\./.test(content);
    this.count(sealed ? "sealed items" : "plaintext items");
    if (sealed) must("sealed", marksIn(content).length === 0, "a sealed item is readable");
    else {
      must("sealed", this.granted && platform.outage !== "audit", "a plaintext item went out with no grant or audit");
      await this.#checkAudited("plaintext.disclosed");
    }
    if (platform.outage === "audit") return;
    const reply = await this.tenant.admin("POST", "/unseal", { reason: "A test", item: content });
    must("portable", reply.ok, `the operator cannot open an item: HTTP ${reply.status}`);
    const { items } = await json(reply);
    this.last.unsealed = items;
    let folding: Folding | undefined;
    try {
      folding = checkItems(history.truth, items);
    } catch (error) {
      throw error instanceof Broken ? new Broken("portable", `in an unsealed item, ${error.message}`) : error;
    }
    if (!folding) return;
    await this.checkCheckpoint(client, history, folding);
  }
}
