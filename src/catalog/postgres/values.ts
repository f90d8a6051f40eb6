// Makes PostgreSQL take and give values as SQLite does. A value that it refused would fail a whole group of calls.
import pg from 'pg';

const INT8_LIMIT = 2 ** 63;
/** Text cannot hold NUL. It is stored as 1 1, and 1 as 1 2, which keeps the order. */
const [NUL, ESCAPE] = ['\u0000', '\u0001'];
const [STORED_NUL, STORED_ESCAPE] = [ESCAPE + ESCAPE, `${ESCAPE}\u0002`];

function fromText(text: string): string {
  return text.includes(ESCAPE) ? text.replaceAll(STORED_NUL, NUL).replaceAll(STORED_ESCAPE, ESCAPE) : text;
}

/** Every number in the catalog is a bigint. The largest rounds up in JavaScript, and must find its way back. */
export function toParameter(value: unknown): unknown {
  if (typeof value === 'string') return value.replaceAll(ESCAPE, STORED_ESCAPE).replaceAll(NUL, STORED_NUL);
  if (Array.isArray(value)) return value.every(Number.isSafeInteger) ? `{${value.join()}}` : value.map(toParameter);
  if (typeof value !== 'number' || Number.isSafeInteger(value)) return value;
  if (Number.isNaN(value)) return null;
  if (Math.abs(value) < INT8_LIMIT) return Math.round(value);
  return value > 0 ? '9223372036854775807' : '-9223372036854775808';
}

export const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.INT8, Number);
TYPES.setTypeParser(pg.types.builtins.NUMERIC, Number);
TYPES.setTypeParser(pg.types.builtins.TEXT, fromText);

/** Statements that are written by hand mark their parameters with `?`. */
export function numberPlaceholders(text: string): string {
  let count = 0;
  return text.includes('$1') ? text : text.replaceAll('?', () => `$${++count}`);
}
