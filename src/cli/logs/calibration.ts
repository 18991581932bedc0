// Sets a count of a log's text against the usage that the provider reported for it.
import type { Json } from "../../base/json.ts";
import type { Recording, Usage } from "./recording.ts";

/** Smaller steps are mostly the provider's framing, and hidden reasoning. */
const TELLING_STEP = 500;
/** A request that is this much smaller than the one before has been compacted. */
const COMPACTED = 0.6;
/** No tokenizer needs so few tokens for one of ours: such usage is not a size. */
const LEAST_SCALE = 0.5;

/** A request whose size is known both ways. */
export interface Sample extends Usage {
  /** The number of items in it, and our count of those. */
  end: number;
  counted: number;
  /** It is the reading before, and what has been added since: nothing was compacted between them. */
  continues: boolean;
}

export interface Calibration {
  readings: Sample[];
  /** The provider's tokens for each of ours. */
  scale: number;
  /** What the first request had beside its items: system prompt and tools, in the provider's tokens. */
  fixed: number;
}

/** Where the provider runs a tool itself, usage adds up the rounds, and falls back with the next request. */
function isSum({ input, compactions }: Usage, at: number, all: Usage[]): boolean {
  const [before, after] = [all[at - 1], all[at + 1]];
  return (
    !!before && after?.compactions === compactions && before.input <= after.input && after.input < COMPACTED * input
  );
}

function scaleOf(readings: Sample[]): number {
  const ratios = readings.flatMap(({ input, counted, continues }, at) => {
    const before = readings[at - 1];
    const tells = before && continues && counted - before.counted >= TELLING_STEP;
    return tells ? [(input - before.input) / (counted - before.counted)] : [];
  });
  return ratios.sort((a, b) => a - b)[ratios.length >> 1] ?? 1;
}

/** `tokens` is our count of each of `items`. Undefined where they have no usage that can be a size. */
export function calibrate(usage: Recording["usage"], items: Json[], tokens: number[]): Calibration | undefined {
  let total = 0;
  const reported = items.flatMap((item, end) => {
    const [used, counted] = [usage.get(item), total];
    total += tokens[end] ?? 0;
    return used ? [{ ...used, end, counted }] : [];
  });
  const readings = reported
    .filter((reading, at) => !isSum(reading, at, reported))
    .map((reading, at, all) => {
      const before = all[at - 1];
      const continues = before?.compactions === reading.compactions && reading.input >= COMPACTED * before.input;
      return { ...reading, continues };
    });
  const [first] = readings;
  const scale = scaleOf(readings);
  if (!first || scale < LEAST_SCALE || first.input < LEAST_SCALE * first.counted) return undefined;
  return { readings, scale, fixed: Math.max(0, Math.round(first.input - scale * first.counted)) };
}
