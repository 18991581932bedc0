import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { whole } from "../format.ts";
import { useWatched } from "../hooks.ts";
import { type Plotted, plotOptions, type Trace } from "./plot.ts";

interface ChartProps extends Plotted {
  label: string;
  /** The heading and any further lines of a point's tooltip. */
  describe(index: number): string[];
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -25,
  PageDown: 25,
  Home: -Infinity,
  End: Infinity,
};

function Key({ trace }: { trace: Trace }): JSX.Element {
  return (
    <span class="key">
      <i class={`${trace.color} ${trace.shape}`} />
      {trace.label}
    </span>
  );
}

function Tooltip({ traces, describe, index, share }: ChartProps & { index: number; share: number }): JSX.Element {
  const [heading, ...notes] = describe(index);
  return (
    <div class={share > 0.5 ? "tooltip before" : "tooltip"} style={{ "--at": `${share * 100}%` }}>
      <strong>{heading}</strong>
      {traces
        .filter(({ shape }) => shape !== "dots")
        .map((trace) => (
          <p key={trace.label}>
            <Key trace={trace} /> <b>{whole(trace.values[index] ?? 0)}</b>
          </p>
        ))}
      {notes.map((note) => (
        <small key={note}>{note}</small>
      ))}
    </div>
  );
}

export function Chart(props: ChartProps): JSX.Element {
  const { x, traces, label, top } = props;
  const dark = useWatched(darkScheme, "change", () => darkScheme.matches);
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  latest.current = props;
  const [cursor, setCursor] = useState<{ index: number; share: number }>();
  const [zoomed, setZoomed] = useState(false);
  const data: uPlot.AlignedData = [x, ...traces.map(({ values }) => values)];

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const size = (): { width: number; height: number } => ({
      width: element.clientWidth,
      height: element.clientHeight,
    });
    const follow = ({ cursor: { idx, left = 0 }, over, width }: uPlot): void =>
      setCursor(idx == null ? undefined : { index: idx, share: (over.offsetLeft + left) / width });
    const hooks = { setCursor: [follow], setSelect: [() => setZoomed(true)] };
    const chart = new uPlot({ ...plotOptions(() => latest.current), ...size(), hooks }, data, element);
    chart.over.addEventListener("dblclick", () => setZoomed(false));
    const observer = new ResizeObserver(() => chart.setSize(size()));
    observer.observe(element);
    plot.current = chart;
    setZoomed(false);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [dark]);

  useLayoutEffect(() => {
    plot.current?.setData(data, !zoomed);
    if (zoomed) plot.current?.redraw();
  }, [JSON.stringify(data), top]);

  const resetZoom = (): void => {
    setZoomed(false);
    plot.current?.setData(data);
  };
  const move = (event: KeyboardEvent): void => {
    const step = KEY_STEPS[event.key];
    const [first = 0, last = 0] = plot.current?.series[0]?.idxs ?? [];
    if (!step) return;
    event.preventDefault();
    const index = Math.min(Math.max((cursor?.index ?? last + 1) + step, first), last);
    plot.current?.setCursor({ left: plot.current.valToPos(x[index] ?? 0, "x"), top: 1 });
  };

  return (
    <div class="chart">
      <div class="legend">
        {traces.length > 1 && traces.map((trace) => <Key key={trace.label} trace={trace} />)}
        {zoomed && (
          <button type="button" class="link" onClick={resetZoom}>
            Reset zoom
          </button>
        )}
      </div>
      <div
        ref={box}
        class={traces.length > 1 ? "plot" : "plot low"}
        role="application"
        aria-label={`${label}. The arrow keys read each point.`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the arrow keys
        tabIndex={0}
        onKeyDown={move}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      />
      <div aria-live="polite">{cursor && cursor.index < x.length && <Tooltip {...props} {...cursor} />}</div>
    </div>
  );
}
