// To add a metric, return it from a source in this folder, and name it in docs/operations.md.
import type { Histogram } from '../../system/histogram.ts';

/** Labels take their values from a fixed list, never from clients. */
export type Series<Value> = readonly (readonly [labels: Record<string, string>, value: Value])[];

export type Metric = { name: `varve_${string}`; help: string } & (
  { type: 'counter' | 'gauge'; series: Series<number> } | { type: 'histogram'; series: Series<Histogram> }
);

/** Is called at each scrape. */
export type MetricSource = () => Metric[] | Promise<Metric[]>;

/** One whose name ends in `_total` is a counter, and any other a gauge. */
export function metric(name: string, value: number | boolean | Series<number>, help: string): Metric {
  const series = typeof value === 'object' ? value : [[{}, Number(value)] as const];
  return { name: `varve_${name}`, help, type: name.endsWith('_total') ? 'counter' : 'gauge', series };
}

export function histogram(name: string, series: Series<Histogram>, help: string): Metric {
  return { name: `varve_${name}`, help, type: 'histogram', series };
}

export function by<Value>(label: string, values: Iterable<readonly [string, Value]>): Series<Value> {
  return Array.from(values, ([name, value]) => [{ [label]: name }, value]);
}

/** How many of `items` have each of the label's values. */
export function countsBy(label: string, values: readonly string[], items: readonly string[]): Series<number> {
  return values.map((value) => [{ [label]: value }, items.filter((item) => item === value).length]);
}
