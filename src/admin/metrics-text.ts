import { Counter, Gauge, Registry } from 'prom-client';
import type { MetricSource } from './metrics.ts';

/** The parts keep their own numbers, so each scrape fills a new registry and nothing is loaded before the first. */
export async function scrape(sources: MetricSource[]): Promise<{ contentType: string; text: string }> {
  const registry = new Registry();
  for (const source of sources) {
    for (const { name, help, value } of await source()) {
      const series = typeof value === 'number' ? [[{}, value] as const] : value;
      const settings = { name, help, labelNames: Object.keys(series[0]?.[0] ?? {}), registers: [registry] };
      const metric = name.endsWith('_total') ? new Counter(settings) : new Gauge(settings);
      for (const [labels, amount] of series) {
        if (metric instanceof Gauge) metric.set(labels, amount);
        else metric.inc(labels, amount);
      }
    }
  }
  return { contentType: registry.contentType, text: await registry.metrics() };
}
