// Watches the event loop, and fills the history.
import type { Traffic } from '../../gateway/traffic.ts';
import { Fetch, Produce } from '../../protocol/generated/messages.ts';
import type { Appender } from '../../storage/appender.ts';
import type { Cancel } from '../../system/clock.ts';
import { Histogram, quantileMs } from '../../system/histogram.ts';
import { History, SAMPLE_MS, type Latency } from './history.ts';

/** Node's own monitor of the loop would wake an idle broker a hundred times a second. */
const TICK_MS = 100;
const NO_TIMES = new Histogram();

interface Totals {
  atMs: number;
  counts: Record<'bytesIn' | 'bytesOut' | 'recordsIn' | 'recordsOut' | 'requests' | 'errors', number>;
  times: Record<'produce' | 'fetch' | 'sync', Float64Array>;
}

function totalsOf(traffic: Traffic, appender: Appender, atMs: number): Totals {
  const apis = traffic.apis.filter((api) => api !== undefined);
  const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
  const timesOf = (key: number): Float64Array => (traffic.apis[key]?.times ?? NO_TIMES).counts.slice();
  return {
    atMs,
    counts: {
      ...{ bytesIn: appender.producedBytes, recordsIn: appender.producedRecords },
      ...{ bytesOut: traffic.fetchedBytes, recordsOut: traffic.fetchedRecords },
      requests: sum(apis.map(({ times }) => times.count)),
      errors: sum(apis.flatMap(({ errors }) => [...errors.values()])),
    },
    times: {
      produce: timesOf(Produce.key),
      fetch: timesOf(Fetch.key),
      sync: appender.journal.syncTimes.counts.slice(),
    },
  };
}

function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}

export class Sampler {
  readonly history = new History();
  readonly loopDelays = new Histogram();
  readonly #totals: (atMs: number) => Totals;
  #last: Totals;

  constructor(traffic: Traffic, appender: Appender, nowMs = performance.now()) {
    this.#totals = (atMs) => totalsOf(traffic, appender, atMs);
    this.#last = this.#totals(nowMs);
  }

  /** The loop is real time's business, whatever clock the broker runs on. */
  start(): Cancel {
    let tickedAtMs = performance.now();
    const timer = setInterval(() => {
      const nowMs = performance.now();
      this.loopDelays.add(Math.max(nowMs - tickedAtMs - TICK_MS, 0));
      tickedAtMs = nowMs;
      if (nowMs - this.#last.atMs > SAMPLE_MS - TICK_MS / 2) this.sample(nowMs);
    }, TICK_MS).unref();
    return () => clearInterval(timer);
  }

  sample(nowMs: number): void {
    const [before, now] = [this.#last, this.#totals(nowMs)];
    const rate = (name: keyof Totals['counts']): number =>
      rounded(((now.counts[name] - before.counts[name]) * 1000) / (now.atMs - before.atMs));
    const latency = (name: keyof Totals['times']): Latency | null => {
      const counts = now.times[name].map((count, bucket) => count - before.times[name][bucket]!);
      const p50Ms = quantileMs(counts, 0.5);
      return p50Ms === undefined ? null : { p50Ms: rounded(p50Ms), p99Ms: rounded(quantileMs(counts, 0.99)!) };
    };
    this.#last = now;
    this.history.add({
      timeMs: Date.now(),
      ...{ bytesInPerSecond: rate('bytesIn'), bytesOutPerSecond: rate('bytesOut') },
      ...{ recordsInPerSecond: rate('recordsIn'), recordsOutPerSecond: rate('recordsOut') },
      ...{ requestsPerSecond: rate('requests'), errorsPerSecond: rate('errors') },
      ...{ produce: latency('produce'), fetch: latency('fetch'), sync: latency('sync') },
    });
  }
}
