// The recent past of one broker, so that a chart is full when it is opened.

export const SAMPLE_MS = 2000;
const KEPT_SAMPLES = 450;

/** Estimated from a histogram, in milliseconds. */
export interface Latency {
  p50Ms: number;
  p99Ms: number;
}

/** What happened between the sample before and `timeMs`. A latency is null if there was nothing to time. */
export interface Sample {
  timeMs: number;
  bytesInPerSecond: number;
  bytesOutPerSecond: number;
  recordsInPerSecond: number;
  recordsOutPerSecond: number;
  requestsPerSecond: number;
  errorsPerSecond: number;
  /** From the start of a Produce request to its reply. */
  produce: Latency | null;
  /** The same of a Fetch, with the time that it waits for records. */
  fetch: Latency | null;
  /** Of one write to the journal. */
  sync: Latency | null;
}

export interface HistoryReply {
  intervalMs: number;
  /** How many samples are kept. */
  capacity: number;
  /** Oldest first. */
  samples: Sample[];
}

export class History {
  readonly #samples: Sample[] = [];

  add(sample: Sample): void {
    if (this.#samples.push(sample) > KEPT_SAMPLES) this.#samples.shift();
  }

  since(afterMs = -Infinity): HistoryReply {
    const samples = this.#samples.filter(({ timeMs }) => timeMs > afterMs);
    return { intervalMs: SAMPLE_MS, capacity: KEPT_SAMPLES, samples };
  }
}
