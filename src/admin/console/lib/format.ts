// Numbers and times as the console shows them. Times are UTC, as in the commands.
export { formatCount, formatDuration, formatSize } from '../../../system/format.ts';

/** Controls and marks of direction, which would hide or reorder the text around them. */
const UNSEEN = /[^\P{Cc}\t\n\r]|\p{Bidi_Control}/gu;
/** As long as a topic's name may be. */
const NAME_CHARACTERS = 249;

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** Null is a number that the broker does not know. */
export function formatNumber(value: number | null): string {
  return value === null ? '–' : value.toLocaleString('en-US');
}

export function formatCompact(value: number): string {
  return compact.format(value);
}

export function formatLatency(latencyMs: number): string {
  return latencyMs < 1000 ? `${Number(latencyMs.toPrecision(3))} ms` : `${Number((latencyMs / 1000).toPrecision(3))} s`;
}

/** A producer may give a record any time, or none. */
export function formatTime(timeMs: number): string {
  const date = new Date(timeMs);
  if (timeMs < 0) return 'none';
  return isNaN(date.getTime()) ? String(timeMs) : date.toISOString().replace('T', ' ').slice(0, -1);
}

export function visible(text: string): string {
  return text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A client chooses the ids of its group and of itself: any text, from none to 32 KiB. */
export function formatName(name: string): string {
  const start = name.slice(0, NAME_CHARACTERS);
  return visible(start.trim() ? start : JSON.stringify(start)) + (start === name ? '' : '…');
}
