/** The buckets' upper bounds. One more takes all that is longer. */
export const BOUNDS_MS = Float64Array.from([
  0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000,
]);

/** Counts durations without allocating. */
export class Histogram {
  readonly counts = new Float64Array(BOUNDS_MS.length + 1);
  sumMs = 0;

  get count(): number {
    return this.counts.reduce((sum, count) => sum + count, 0);
  }

  add(durationMs: number): void {
    let bucket = 0;
    while (bucket < BOUNDS_MS.length && durationMs > BOUNDS_MS[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.sumMs += durationMs;
  }
}

/** Interpolates within a bucket, as Prometheus does. Nothing if nothing was counted. */
export function quantileMs(counts: Float64Array, share: number): number | undefined {
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  for (const [bucket, count] of counts.entries()) {
    const low = BOUNDS_MS[bucket - 1] ?? 0;
    if (count > 0 && rank <= count) return low + (((BOUNDS_MS[bucket] ?? low) - low) * rank) / count;
    rank -= count;
  }
  return undefined;
}
