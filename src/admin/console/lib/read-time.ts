import { parseIsoTime } from '../../../system/iso-time.ts';

export const TIME_EXAMPLE = '2026-05-01 12:00';

/** Milliseconds since 1970. A time is UTC unless it names a zone, so what the console shows can be pasted back. */
export function readTime(text: string): number {
  const timeMs = parseIsoTime(text.trim());
  if (timeMs !== undefined) return Math.max(timeMs, 0);
  throw new Error(`Write the time as ${TIME_EXAMPLE}, which is UTC, or add a zone such as +02:00.`);
}
