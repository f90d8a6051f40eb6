// Lines over time, with a legend that shows the newest values, or those under the pointer.
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { formatTime } from '../lib/format.ts';
import { Card } from './layout.tsx';

const HEIGHT_PX = 170;
const LEAST_SPAN_SECONDS = 60;
/** No line is drawn across a longer silence, such as a restart. */
const GAP_MS = 10_000;
/** Each is readable on both the light and the dark background. */
const COLOURS = ['#5b74d6', '#22a699', '#e08a1e'];
const GRID = '#8b93a726';
const LABEL = '#7c8497';
const BINARY_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);

export interface ChartProps<Point> {
  title: string;
  points: Point[];
  lines: Record<string, (point: Point) => number | undefined>;
  format: (value: number) => string;
  /** Puts the grid at powers of two. */
  isBytes?: boolean;
}

function optionsOf<Point>({ lines, format, isBytes }: ChartProps<Point>): Omit<uPlot.Options, 'width'> {
  const font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
  const axis = { stroke: LABEL, font, ticks: { show: false }, grid: { stroke: GRID, width: 1 } };
  const clock = (seconds: number, stepSeconds: number): string =>
    formatTime(seconds * 1000).slice(11, stepSeconds < 60 ? 19 : 16);
  const series = Object.keys(lines).map((_, index): uPlot.Series => {
    const stroke = COLOURS[index]!;
    return { stroke, fill: `${stroke}1a`, width: 1.5, points: { show: false, filter: lonePoints, fill: stroke } };
  });
  return {
    height: HEIGHT_PX,
    padding: [10, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, sync: { key: 'time' } },
    scales: {
      x: { range: (_, least, most) => [Math.min(least, most - LEAST_SPAN_SECONDS), most] },
      y: { range: (_, _least, most) => [0, most ? most * 1.1 : isBytes ? 1024 : 1] },
    },
    axes: [
      { ...axis, size: 26, space: 80, values: (_, ticks, _axis, _space, step) => ticks.map((at) => clock(at, step)) },
      { ...axis, size: 82, values: (_, ticks) => ticks.map(format), ...(isBytes && { incrs: BINARY_STEPS }) },
    ],
    series: [{}, ...series],
  };
}

/** A value between two gaps has no line to show it. */
function lonePoints({ data }: uPlot, line: number): number[] {
  const values = data[line] as (number | null)[];
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? at : []));
}

function withGaps<Point extends { timeMs: number }>(points: Point[]): { timeMs: number; point?: Point }[] {
  return points.flatMap((point, at) => {
    const { timeMs } = point;
    const endsGap = timeMs - (points[at - 1]?.timeMs ?? timeMs) > GAP_MS;
    return [...(endsGap ? [{ timeMs: timeMs - 1 }] : []), { timeMs, point }];
  });
}

export function Chart<Point extends { timeMs: number }>(props: ChartProps<Point>): VNode {
  const { title, points, lines, format } = props;
  const steps = useMemo(() => withGaps(points), [points]);
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>();

  useLayoutEffect(() => {
    const element = box.current!;
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx)] };
    const made = (plot.current = new uPlot({ ...optionsOf(props), width: element.clientWidth, hooks }, [], element));
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT_PX }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const values = Object.values(lines).map((read) => steps.map(({ point }) => (point && read(point)) ?? null));
    plot.current!.setData([steps.map(({ timeMs }) => timeMs / 1000), ...values]);
  }, [steps]);

  const shown = steps.at(pointed ?? -1)?.point;
  const legend = Object.entries(lines).map(([label, read], index) => {
    const value = shown && read(shown);
    return (
      <li>
        <i style={{ background: COLOURS[index] }} />
        {label} <b>{value === undefined ? '–' : format(value)}</b>
      </li>
    );
  });
  return (
    <Card title={title} aside={<ul class="legend">{legend}</ul>}>
      <div class="chart" ref={box} role="img" aria-label={`${title} over the last minutes, in UTC`} />
    </Card>
  );
}
