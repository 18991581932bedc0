// What of a history an upstream cannot read, because another one made it. The client's history is never changed.

import { expiringCache } from "../../base/expiring-cache.ts";
import type { Json } from "../../base/json.ts";
import { asBuffer } from "../../base/json-bytes.ts";
import { holdsCompaction, unlinked, withoutAnyReasoning, withoutOpaqueReasoning } from "../../dialects/reasoning.ts";
import { type Item, parseItem } from "../../items/item.ts";
import { itemFromBytes, itemFromJson } from "../../items/read-items.ts";
import { carrierIndexes } from "../../items/splice.ts";
import { sharesReasoning } from "../../providers/fallbacks.ts";
import { traitsOf } from "../../providers/index.ts";
import { modelKey, requireUpstream } from "../../providers/upstream.ts";
import type { Plan } from "../../threads/folding/plan.ts";
import type { ServedTurn } from "../../threads/served.ts";
import type { ModelRequest } from "../turn/read.ts";

type Target = ModelRequest["target"];

/**
 * Which reasoning an attempt leaves out. An item of unknown origin is taken for the model's own upstream's, until a
 * refusal casts doubt on that.
 */
const OMISSIONS = ["foreign", "doubtful", "all"] as const;
export type Omission = (typeof OMISSIONS)[number];

/** What takes the place of some items, in one attempt. */
export type Edits = Map<Item, Item[]>;

/** What a thread had to do without lately, so that not each of its requests is refused first. */
const needed = expiringCache<Omission>(10_000, 300_000);

/** The indexes of the history's items that may hold reasoning and go upstream: the carrier's, and the tail's. */
function sentIndexes({ transcript: { scope, history, outline } }: ModelRequest, { checkpoint }: Plan): number[] {
  if (!checkpoint) return [...history.keys()];
  const carrier = carrierIndexes(history, outline, checkpoint.fold, itemFromBytes(scope, asBuffer(checkpoint.item)));
  return [...carrier, ...[...history.keys()].slice(checkpoint.fold.at)];
}

export class Origins {
  readonly #request: ModelRequest;
  readonly #answers: ServedTurn[];

  constructor(request: ModelRequest, answers: ServedTurn[]) {
    this.#request = request;
    this.#answers = answers;
  }

  /** Whether a fallback has made part of the history. */
  get isMixed(): boolean {
    return this.#answers.some(({ upstream }) => upstream !== this.#request.target.upstream?.name);
  }

  /** A provider's own compaction item stands for the history before it, and so cannot be left out. */
  canRead(target: Target): boolean {
    // A history that begins anew with such an item has it from whoever answered the thread last.
    const answered = this.#answers.findLast(({ upstream }) => upstream === target.upstream?.name)?.end ?? 0;
    return this.#request.transcript.history.every((item, index) => {
      if (item.facts.role !== "control" || index < answered) return true;
      return this.#isOwn(target, index, "foreign") || !holdsCompaction(parseItem(item));
    });
  }

  edits(target: Target, plan: Plan, omission: Omission): Edits {
    const { scope, history } = this.#request.transcript;
    const { takesReasoning, adoptReply } = traitsOf(target.upstream, target.model);
    const adopt = adoptReply?.[scope.dialect.name];
    const isAll = omission === "all";
    const keeps = omission === "foreign" && takesReasoning === "any";
    const strip = isAll ? withoutAnyReasoning : withoutOpaqueReasoning;
    const edits: Edits = new Map();
    /** An earlier item of the same reply is left out. */
    let isOrphan = false;
    for (const index of sentIndexes(this.#request, plan)) {
      const item = history[index] as Item;
      const { role, opaque } = item.facts;
      isOrphan &&= role === "model";
      const mayChange = opaque || (role === "model" && (isAll || isOrphan || adopt));
      if (!mayChange || (!isAll && this.#isOwn(target, index, omission))) continue;
      const value = parseItem(item);
      const rest: Json | undefined = keeps ? value : strip(isOrphan ? unlinked(value) : value);
      const sent = rest && (adopt?.(rest) ?? rest);
      isOrphan ||= !rest;
      if (sent !== value) edits.set(item, sent ? [itemFromJson(scope, sent)] : []);
    }
    return edits;
  }

  firstOmission(target: Target, plan: Plan): Omission {
    return needed.get(this.#keyOf(target, plan)) ?? "foreign";
  }

  /** The next omission that makes another request of it, if any. */
  wider(target: Target, plan: Plan, refused: Omission): Omission | undefined {
    const bytesSaved = (omission: Omission): number =>
      [...this.edits(target, plan, omission)].reduce(
        (all, [item, [rest]]) => all + item.facts.bytes - (rest?.facts.bytes ?? 0),
        0,
      );
    const before = bytesSaved(refused);
    return OMISSIONS.slice(OMISSIONS.indexOf(refused) + 1).find((omission) => bytesSaved(omission) !== before);
  }

  noteAccepted(target: Target, plan: Plan, omission: Omission): void {
    if (omission !== this.firstOmission(target, plan)) needed.set(this.#keyOf(target, plan), omission);
  }

  #isOwn(target: Target, index: number, omission: Omission): boolean {
    const { caller, target: first } = this.#request;
    const reader = requireUpstream(target);
    const name = this.#answers.findLast(({ end }) => end <= index)?.upstream;
    if (omission !== "foreign") return name === reader.name;
    return sharesReasoning(reader, name ? caller.tenant.upstreams.find((each) => each.name === name) : first.upstream);
  }

  #keyOf(target: Target, plan: Plan): string {
    return `${this.#request.access.key} ${plan.checkpoint?.id} ${modelKey(requireUpstream(target), target.model)}`;
  }
}
