import { z } from 'zod/v3';
import type { Start } from '../client/ranges.ts';
import { VarveError } from '../system/errors.ts';

const isoTime = z.string().datetime({ offset: true });

/** Reads `--from`. A date alone means midnight UTC; a time of day must name its zone. */
export function parseStart(text: string): Start {
  if (text.toLowerCase() === 'earliest') return 'earliest';
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return { offset: Number(text) };
  const time = text
    .toUpperCase()
    .replace(' ', 'T')
    .replace(/^[\d-]+$/, '$&T00:00:00Z');
  // Negative times mean other things to a broker, and no record is older than 1970.
  if (isoTime.safeParse(time).success && !isNaN(Date.parse(time))) return { timeMs: Math.max(Date.parse(time), 0) };
  if (isoTime.safeParse(`${time}Z`).success) {
    throw new VarveError(
      'usage',
      `--from ${text} names no time zone. Write ${time}Z for UTC, or add an offset such as +02:00.`,
    );
  }
  throw new VarveError(
    'usage',
    `--from must be earliest, an offset or a time such as 2026-05-01T12:00:00Z, not '${text}'.`,
  );
}
