// Reads `--from`, `--to` and `--time`.
import type { End, Start } from '../../client/ranges.ts';
import { duration } from '../../options/values.ts';
import { parseIsoTime } from '../../system/iso-time.ts';
import { refuse } from '../refuse.ts';

const TIMES = 'a time such as 2026-05-01, 2026-05-01T12:00:00Z or "2h ago"';

function refuseFlag(flag: string, expected: string, text: string): never {
  refuse(`${flag} must be ${expected}, not '${text}'.`);
}

function readTime(text: string, nowMs: number): number | undefined {
  const [, before, after] = /^-(.*[a-z])$|^(.*[a-z]) ago$/i.exec(text) ?? [];
  const agoMs = /^now$/i.test(text) ? 0 : duration().safeParse(before ?? after).data;
  return agoMs === undefined ? parseIsoTime(text) : nowMs - agoMs;
}

function readEnd(text: string, nowMs: number): End | undefined {
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return { offset: Number(text) };
  const timeMs = readTime(text, nowMs);
  // Negative times mean other things to a broker, and no record is older than 1970.
  return timeMs === undefined ? undefined : { timeMs: Math.max(timeMs, 0) };
}

/** A record's own time. */
export function parseTime(text: string, flag: string, nowMs = Date.now()): number {
  const timeMs = readTime(text.trim(), nowMs) ?? refuseFlag(flag, TIMES, text);
  return timeMs >= 0 ? timeMs : refuseFlag(flag, 'a time from 1970 on', text);
}

export function parseStart(text: string, nowMs = Date.now(), flag = '--from'): Start {
  const word = text.trim().toLowerCase();
  if (word === 'earliest' || word === 'latest') return word;
  return readEnd(text.trim(), nowMs) ?? refuseFlag(flag, `earliest, latest, an offset or ${TIMES}`, text);
}

/** `latest` is the same as no end. */
export function parseEnd(text = 'latest', nowMs = Date.now()): End | undefined {
  if (text.trim().toLowerCase() === 'latest') return undefined;
  return readEnd(text.trim(), nowMs) ?? refuseFlag('--to', `an offset or ${TIMES}`, text);
}
