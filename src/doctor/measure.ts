import { formatSize } from '../system/format.ts';

const MAX_SAMPLES = 25;
const MAX_SAMPLING_MS = 1000;

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** Takes fewer samples of what is slow. */
export async function medianMs(work: (index: number) => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  for (let totalMs = 0; samples.length < MAX_SAMPLES && totalMs < MAX_SAMPLING_MS; totalMs += samples.at(-1)!) {
    samples.push(await timeMs(() => work(samples.length)));
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1]!;
}

export function formatMs(durationMs: number): string {
  return `${durationMs.toFixed(durationMs < 10 ? 1 : 0)} ms`;
}

export function formatSpeed(sizeBytes: number, durationMs: number): string {
  return `${formatSize(Math.round((sizeBytes / durationMs) * 1000))}/s`;
}
