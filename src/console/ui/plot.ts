// How the console's charts look, in uPlot's terms.
import uPlot from "uplot";
import { short } from "../format.ts";

export interface Trace {
  label: string;
  /** The name of a colour in the style sheet. */
  color: "accent" | "baseline" | "limit" | "swap";
  shape: "area" | "line" | "dashed" | "dots" | "bars";
  values: (number | null)[];
}

export interface Plotted {
  x: number[];
  /** Later ones are drawn on top. */
  traces: Trace[];
  xLabel(x: number): string;
  /** Where the y axis ends at the latest. */
  top?: number;
}

/** Both axes count whole things. */
const STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));

function styled(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function fade(color: string): uPlot.Series.Fill {
  return ({ ctx, bbox }) => {
    const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
    gradient.addColorStop(0, `${color}90`);
    gradient.addColorStop(1, `${color}12`);
    return gradient;
  };
}

function seriesOf({ color, shape }: Trace, index: number, all: Trace[]): uPlot.Series {
  const stroke = styled(color);
  const line = { stroke, width: 1.5, points: { show: false } };
  if (shape === "area")
    return { ...line, width: 2, fill: fade(stroke), points: { show: (plot) => plot.data[0].length === 1 } };
  if (shape === "dashed") return { ...line, dash: [5 * devicePixelRatio, 4 * devicePixelRatio] };
  if (shape === "dots") {
    return {
      stroke,
      paths: () => null,
      points: { show: true, size: 9, width: 1.5, fill: stroke, stroke: styled("surface") },
    };
  }
  if (shape === "line") return line;
  const placed: uPlot.Series.BarsPathBuilderOpts =
    all.length === 1 ? { size: [0.6, 36] } : { size: [0.38, 36], align: index === 0 ? -1 : 1 };
  return { ...line, width: 0, fill: stroke, paths: uPlot.paths.bars?.({ ...placed, radius: [0.2, 0] }) };
}

/** `now` gives what is plotted at the time, which changes as data arrives. */
export function plotOptions(now: () => Plotted): Omit<uPlot.Options, "width" | "height"> {
  const { traces } = now();
  const bars = traces.some(({ shape }) => shape === "bars");
  const axis = { stroke: styled("muted"), font: `12px ${styled("font")}`, ticks: { show: false }, incrs: STEPS };
  return {
    padding: [12, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: !bars, y: false }, points: { show: () => document.createElement("div"), size: 0 } },
    scales: {
      x: { time: false, range: (_, min, max) => (bars || min === max ? [min - 0.5, max + 0.5] : [min, max]) },
      y: { range: (_, __, max) => [0, Math.max(Math.min(max * 1.08, now().top ?? Infinity), 1)] },
    },
    axes: [
      { ...axis, size: 30, space: 70, grid: { show: false }, values: (_, ticks) => ticks.map(now().xLabel) },
      {
        ...axis,
        size: 48,
        space: 28,
        grid: { stroke: styled("line"), width: 1 },
        values: (_, ticks) => ticks.map(short),
      },
    ],
    series: [{}, ...traces.map(seriesOf)],
  };
}
