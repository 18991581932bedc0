// A recording as the gateway would read it, with its sizes.
import type { Json } from "../../base/json.ts";
import { readerFor } from "../../clients/events/index.ts";
import { type Facts, leadLength } from "../../compaction/decide/outline.ts";
import type { Reader } from "../../compaction/ledger/index.ts";
import { estimateTokens } from "../../compaction/tokens.ts";
import type { View } from "../../compaction/view.ts";
import { itemFromJson } from "../../items/read-items.ts";
import { type Calibration, calibrate, type Sample } from "../logs/calibration.ts";
import type { Recording } from "../logs/recording.ts";
import { readingOf, viewsOf } from "../logs/views.ts";
import { type Sized, sizeRequests, total } from "./requests.ts";
import type { RecordedView } from "./retention.ts";

export interface Thread {
  /** The leading system prompt, and the items after it. */
  lead: View[];
  views: RecordedView[];
  history: Facts[];
  reader: Reader;
  /** What the gateway would estimate for system prompt and tools. */
  estimatedFixed: number;
  sized: Sized;
  /** None where the log has no usage to go by. */
  readings: Sample[];
}

/** As if the system prompt and tools had been at least `least` tokens. */
function withFixed({ readings, scale, fixed }: Calibration, least: number): Calibration {
  const more = Math.max(0, least - fixed);
  const raised = readings.map((one) => ({ ...one, input: one.input + more, cached: one.cached && one.cached + more }));
  return { readings: raised, scale, fixed: fixed + more };
}

/** `least` is what the system prompt and the tools count for at least, and `assumed` its default without usage. */
export function readThread(recording: Recording, assumed: number, least?: number): Thread {
  const { whole, request, usage, typed } = recording;
  const scope = { ...readingOf(recording), salt: "" };
  const allViews = viewsOf(recording, whole);
  const items = whole.map((value) => itemFromJson(scope, value));
  const lead = leadLength(items);
  const views = allViews
    .map((view, at): RecordedView => (typed ? { ...view, typed: typed.get(whole[at] as Json) ?? [] } : view))
    .slice(lead);
  // Nothing is looked up here, so digests would only slow each outline down.
  const history = items.slice(lead).map(({ facts }): Facts => ({ ...facts, digest: "" }));
  const estimates = items.map(({ facts }) => facts.tokens);
  const declared = estimateTokens(JSON.stringify([request.system, request.instructions, request.tools]));
  const recorded = calibrate(usage, whole.slice(lead), estimates.slice(lead));
  const calibration = recorded
    ? withFixed(recorded, least ?? 0)
    : {
        readings: [],
        scale: 1,
        fixed: total(estimates, 0, lead) + Math.max(declared, least ?? assumed),
      };
  return {
    lead: allViews.slice(0, lead),
    views,
    history,
    reader: readerFor(scope.client),
    estimatedFixed: Math.round(calibration.fixed / calibration.scale),
    sized: sizeRequests(views, estimates.slice(lead), calibration),
    readings: recorded?.readings ?? [],
  };
}
