const ISO_TIME =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:Z|UTC|GMT|([+-])(\d\d)(?::?(\d\d))?)?)?$/i;

/** The first millisecond of the year 10000, which needs a fifth digit. */
export const ISO_TIME_LIMIT_MS = Date.UTC(10_000, 0);

/** An import reads a time for each record, and `Number` is several times slower. */
function numberOf(digits: string): number {
  let number = 0;
  for (let i = 0; i < digits.length; i++) number = 10 * number + digits.charCodeAt(i) - 0x30;
  return number;
}

/**
 * Reads a date, or a date and a time, as ISO 8601 and SQL write them. It is UTC unless it names an offset, where
 * `Date.parse` would take this machine's zone, and would let 30 February pass. Digits past the millisecond are dropped.
 */
export function parseIsoTime(text: string): number | undefined {
  const parts = ISO_TIME.exec(text);
  if (!parts) return undefined;
  const part = (index: number): number => numberOf(parts[index] ?? '');
  const [year, month, day] = [part(1), part(2), part(3)];
  const dayMs = Date.UTC(year, month - 1, day);
  const isDate = year >= 100 && month >= 1 && month <= 12 && day >= 1 && (day <= 28 || dayMs < Date.UTC(year, month));
  if (!isDate || part(4) > 23 || part(5) > 59 || part(6) > 59 || part(9) > 23 || part(10) > 59) return undefined;
  const zoneMinutes = (parts[8] === '-' ? -1 : 1) * (part(9) * 60 + part(10));
  const milliseconds = numberOf((parts[7] ?? '').slice(0, 3).padEnd(3, '0'));
  return dayMs + ((part(4) * 60 + part(5) - zoneMinutes) * 60 + part(6)) * 1000 + milliseconds;
}
