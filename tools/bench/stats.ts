import { createHistogram } from 'node:perf_hooks';

export const MB = 1e6;
export const GB = 1e9;

const toUs = (ms: number) => Math.max(1, Math.round(ms * 1000));

/** What one round moved. Its bytes are those of whole record batches. */
export class Tally {
  records = 0;
  sizeBytes = 0;
  readonly #latencyUs = createHistogram();
  readonly #deliveryUs = createHistogram();

  count(records: number, sizeBytes: number): void {
    this.records += records;
    this.sizeBytes += sizeBytes;
  }

  time(latencyMs: number): void {
    this.#latencyUs.record(toUs(latencyMs));
  }

  /** From the producer to the consumer, where a load times the acknowledgement too. */
  timeDelivery(latencyMs: number): void {
    this.#deliveryUs.record(toUs(latencyMs));
  }

  deliveryMs(percentile: number): number {
    return this.#deliveryUs.percentile(percentile) / 1000;
  }

  /** How many things were timed: requests, commits or rebalances. */
  get timed(): number {
    return this.#latencyUs.count;
  }

  get meanMs(): number {
    return this.#latencyUs.mean / 1000;
  }

  latencyMs(percentile: number): number {
    return this.#latencyUs.percentile(percentile) / 1000;
  }
}

export interface Costs {
  seconds: number;
  brokerCpuSeconds: number;
  generatorCpuSeconds: number;
}

export function figuresOf(tally: Tally, costs: Costs) {
  const gb = tally.sizeBytes / GB;
  return {
    seconds: costs.seconds,
    mb: tally.sizeBytes / MB,
    recordsPerSecond: tally.records / costs.seconds,
    mbPerSecond: tally.sizeBytes / MB / costs.seconds,
    timed: tally.timed,
    timedPerSecond: tally.timed / costs.seconds,
    meanMs: tally.meanMs,
    p50Ms: tally.latencyMs(50),
    p99Ms: tally.latencyMs(99),
    deliveryP50Ms: tally.deliveryMs(50),
    deliveryP99Ms: tally.deliveryMs(99),
    brokerCpuSecondsPerGb: costs.brokerCpuSeconds / gb,
    generatorCpuSecondsPerGb: costs.generatorCpuSeconds / gb,
    brokerCpuMsEach: (costs.brokerCpuSeconds * 1000) / tally.timed,
    generatorCpuMsEach: (costs.generatorCpuSeconds * 1000) / tally.timed,
  };
}

export type Figures = ReturnType<typeof figuresOf>;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** The median of each figure by itself, so they may come from different rounds. */
export function medianFigures(rounds: readonly Figures[]): Figures {
  const figures = { ...rounds[0]! };
  for (const key of Object.keys(figures) as (keyof Figures)[]) figures[key] = median(rounds.map((each) => each[key]));
  return figures;
}
