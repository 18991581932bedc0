import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { duration, moment, whole } from "../../format.ts";
import { Chart } from "../../ui/chart.tsx";
import { Segments } from "../../ui/form.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { checkpointName, type Facts } from "./open-thread.ts";

/** In a long thread the unfolded size would flatten the teeth, so the axis ends at this many times their height. */
const HEADROOM = 2.5;

const SCALES: [string, string][] = [
  ["near", "Near the trigger"],
  ["all", "Full height"],
];

export function Sawtooth(facts: Facts): JSX.Element {
  const { series } = facts;
  const [scale, setScale] = useState<string>();
  const top = HEADROOM * series.reduce((most, { tokens, trigger }) => Math.max(most, tokens, trigger), 0);
  // Where nothing is folded, the upstream's count is better than the estimate.
  const unfolded = series.map((point) => (point.checkpoint === null ? point.tokens : point.unfolded_tokens));
  const highest = Math.max(...unfolded);
  const shown = scale ?? (highest > 2 * top ? "near" : "all");
  const describe = (index: number): string[] =>
    series
      .slice(index, index + 1)
      .flatMap(({ request, at, swap, checkpoint, cached_tokens, waited_ms }) => [
        `Request ${whole(request)}`,
        ...(swap ? [`${checkpointName(facts, checkpoint)} was swapped in`] : []),
        ...(waited_ms > 0 ? [`Held for ${duration(waited_ms)}`] : []),
        `${whole(cached_tokens)} tokens cached`,
        moment(at),
      ]);
  return (
    <Card
      title="Context size"
      about="Input tokens, request by request. Drag to zoom."
      actions={highest > top && <Segments label="Scale" options={SCALES} value={shown} onChange={setScale} />}
    >
      {series.length > 0 ? (
        <Chart
          label="Context size by request"
          x={series.map(({ request }) => request)}
          xLabel={whole}
          top={shown === "near" ? top : undefined}
          describe={describe}
          traces={[
            {
              label: "Unfolded",
              color: "baseline",
              shape: "line",
              values: unfolded,
            },
            { label: "Trigger", color: "limit", shape: "dashed", values: series.map((point) => point.trigger) },
            { label: "Sent upstream", color: "accent", shape: "area", values: series.map((point) => point.tokens) },
            {
              label: "Swap",
              color: "swap",
              shape: "dots",
              values: series.map((point) => (point.swap ? point.tokens : null)),
            },
          ]}
        />
      ) : (
        <Empty icon="threads" title="No requests yet">
          No request of this thread has gone upstream.
        </Empty>
      )}
    </Card>
  );
}
