import { Counter, Gauge, Registry } from 'prom-client';
import { systemClock } from '../../system/clock.ts';
import { BOUNDS_MS, type Histogram } from '../../system/histogram.ts';
import { within } from '../../system/within.ts';
import { metric, type Metric, type MetricSource, type Series } from './metric.ts';

/** Within Prometheus' default of 10 s for a scrape. */
const SOURCE_MS = 5000;

/** The library's histogram takes only single observations, and these are counted already. */
function histogramValues(name: string, series: Series<Histogram>): object[] {
  return series.flatMap(([labels, { counts, sumMs }]) => {
    let total = 0;
    const buckets = Array.from(counts, (count, bucket) => {
      const le = bucket < BOUNDS_MS.length ? BOUNDS_MS[bucket]! / 1000 : '+Inf';
      return { metricName: `${name}_bucket`, labels: { ...labels, le }, value: (total += count) };
    });
    const sum = { metricName: `${name}_sum`, labels, value: sumMs / 1000 };
    return [...buckets, sum, { metricName: `${name}_count`, labels, value: total }];
  });
}

function register(registry: Registry, { name, help, type, series }: Metric): void {
  const settings = { name, help, labelNames: Object.keys(series[0]?.[0] ?? {}), registers: [registry] };
  if (type === 'histogram') {
    Object.assign(new Gauge(settings), { get: () => ({ name, help, type, values: histogramValues(name, series) }) });
    return;
  }
  const made = type === 'counter' ? new Counter(settings) : new Gauge(settings);
  // Without labels it starts with a series of its own.
  if (series.length === 0) made.remove({});
  for (const [labels, value] of series) made.inc(labels, value);
}

/** A scrape matters most while the catalog or the disk hangs, so it goes without the sources that do. */
export async function collect(sources: MetricSource[]): Promise<Metric[]> {
  const answers = await Promise.all(
    sources.map(async (source) => {
      const answer = Promise.resolve().then(source);
      return (await within(answer, SOURCE_MS, systemClock).catch(() => false)) ? answer : undefined;
    }),
  );
  const help = 'Groups of metrics that this scrape lacks, since the catalog or the disk gave no answer.';
  const missing = metric('metrics_missing', answers.filter((answer) => !answer).length, help);
  return [...answers.flatMap((answer) => answer ?? []), missing];
}

/** The parts keep their own numbers, so each scrape fills a new registry and nothing is loaded before the first. */
export async function scrape(sources: MetricSource[]): Promise<{ contentType: string; text: string }> {
  const registry = new Registry();
  for (const each of await collect(sources)) register(registry, each);
  return { contentType: registry.contentType, text: await registry.metrics() };
}
