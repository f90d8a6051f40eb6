// Reads a record from one line of JSON, as `json-writer.ts` writes it or as people do.
import type { Content } from '../../client/produce/record-copy.ts';
import type { HeaderInput } from '../../protocol/build-batch.ts';
import { messageOf } from '../../system/errors.ts';
import { parseIsoTime } from '../../system/iso-time.ts';
import { BadLine } from './input-lines.ts';
import { sourceOf } from './json-source.ts';

export interface Entry extends Content {
  partition?: number | undefined;
  timeMs?: number | undefined;
}

type Fields = Record<string, unknown>;

const HEADER_FIELDS = new Set(['key', 'keyBase64', 'value', 'valueBase64']);
const FIELDS = new Set(['partition', 'offset', 'time', ...HEADER_FIELDS, 'headers']);
const HALF_A_PAIR = /\p{Surrogate}/u;
/** As milliseconds these are 1970 to 1973, and as seconds 1973 to 5138. */
const SECONDS = { from: 1e8, to: 1e11 };
/** Such as 20260501. As milliseconds, these are a few minutes of the first morning of 1970. */
const DATE_DIGITS = /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$/;

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function shown(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

const ONE_OBJECT =
  'Each line must be one JSON object: "jq -c ." joins those that span lines, and "jq -c .[]" splits an array.';
const NEAR_JSON: [shape: RegExp, cure: string][] = [
  [/^\s*(\/[/*]|#|```)/, 'Remove comments and Markdown fences.'],
  [/[:,[]\s*-?(NaN|Infinity)\b/, 'JSON has no NaN or Infinity: write null, or a string.'],
  [/,\s*[}\]]\s*$/, 'Remove the comma before the end.'],
];

export function parseObject(text: string): Fields {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    const cure = NEAR_JSON.find(([shape]) => shape.test(text))?.[1] ?? ONE_OBJECT;
    // The rest of V8's message quotes the line, which may hold anything.
    throw new BadLine(`is not JSON (${messageOf(error).replace(/, (\.\.\.)?".*/s, '')}). ${cure}`);
  }
  if (isObject(parsed)) return parsed;
  throw new BadLine(`is JSON, but not an object. ${ONE_OBJECT}`);
}

function textBytes(text: string, name: string): Buffer {
  const bytes = Buffer.from(text);
  if (bytes.length === text.length || !HALF_A_PAIR.test(text)) return bytes;
  throw new BadLine(`has half of a surrogate pair in "${name}", which UTF-8 cannot hold.`);
}

/** A string stands for its text, and other JSON for itself. `line` is the source of `fields`. */
export function bytesOf(fields: Fields, name: string, line?: string): Buffer | null | undefined {
  const value = fields[name];
  if (value === null || value === undefined) return value;
  if (typeof value === 'string') return textBytes(value, name);
  if (line !== undefined) return Buffer.from(sourceOf(line, name));
  if (typeof value === 'boolean' || Number.isSafeInteger(value)) return Buffer.from(shown(value));
  throw new BadLine('has a header that is not a string or a small whole number. Write it as a string.');
}

function textOrBase64(fields: Fields, name: string, encodedName: string, line?: string): Buffer | null | undefined {
  const encoded = fields[encodedName];
  const plain = bytesOf(fields, name, line);
  // SQL writes null for a column that a row lacks.
  if (encoded === undefined || encoded === null) return plain === undefined ? encoded : plain;
  if (plain) throw new BadLine(`has both "${name}" and "${encodedName}". Keep one.`);
  if (typeof encoded === 'string') {
    // Node passes over what is not Base64.
    const bytes = Buffer.from(encoded, 'base64');
    if (bytes.toString('base64') === encoded.padEnd(4 * Math.ceil(encoded.length / 4), '=')) return bytes;
  }
  throw new BadLine(`has a "${encodedName}" that is not Base64.`);
}

/** What a number is more likely to be than milliseconds. */
function lookalikeOf(time: number): string | undefined {
  if (time >= SECONDS.to) return undefined;
  if (time >= SECONDS.from) return 'seconds';
  return DATE_DIGITS.test(String(time)) ? 'a date' : undefined;
}

export function timeOf(fields: Fields, name: string): number | undefined {
  const time = fields[name];
  if (time === undefined || time === null) return time === null ? -1 : undefined;
  const number = typeof time === 'string' && /^\d{12,}$/.test(time) ? Number(time) : time;
  const lookalike = typeof number === 'number' && lookalikeOf(number);
  if (lookalike) {
    const cure = 'Give milliseconds, or a time such as 2026-05-01T12:00:00Z.';
    throw new BadLine(`has "${name}": ${number}, which looks like ${lookalike}. ${cure}`);
  }
  if (Number.isInteger(number) && Math.abs(number as number) < 2 ** 63) return number as number;
  const timeMs = typeof time === 'string' ? parseIsoTime(time.trim()) : undefined;
  if (timeMs !== undefined && timeMs >= 0) return timeMs;
  const expected = 'a time from 1970 on, such as 2026-05-01T12:00:00Z, or whole milliseconds since then';
  throw new BadLine(`has "${name}": ${shown(time)}. Give ${expected}.`);
}

function checkNames(fields: Fields, known: Set<string>, cure: string): void {
  for (const name in fields) {
    if (!known.has(name))
      throw new BadLine(`has the field ${shown(name)}, not one of ${[...known].join(', ')}. ${cure}`);
  }
}

function headerOf(header: unknown): HeaderInput {
  const cure = 'Write "headers" as [{"key":NAME,"value":TEXT}] or {NAME:TEXT}.';
  if (isObject(header)) {
    checkNames(header, HEADER_FIELDS, cure);
    const key = textOrBase64(header, 'key', 'keyBase64');
    if (key) return { key, value: textOrBase64(header, 'value', 'valueBase64') ?? null };
  }
  throw new BadLine(`has a header without a name. ${cure}`);
}

function headersOf({ headers }: Fields): HeaderInput[] | undefined {
  if (headers === undefined || headers === null) return undefined;
  if (isObject(headers)) return Object.entries(headers).map(([key, value]) => headerOf({ key, value }));
  return (Array.isArray(headers) ? headers : [headers]).map(headerOf);
}

/** What the line leaves out is undefined. */
export function readJsonRecord(line: string): Entry {
  const fields = parseObject(line);
  checkNames(fields, FIELDS, 'To send each line whole as a value, leave out --json.');
  const value = textOrBase64(fields, 'value', 'valueBase64', line);
  if (value === undefined) throw new BadLine('has no "value". Write "value":null for a record without one.');
  const partition = fields.partition ?? undefined;
  if (partition !== undefined && !(Number.isInteger(partition) && (partition as number) >= 0)) {
    throw new BadLine(`has "partition": ${shown(partition)}. Give a whole number.`);
  }
  const key = textOrBase64(fields, 'key', 'keyBase64', line);
  return {
    key,
    value,
    headers: headersOf(fields),
    timeMs: timeOf(fields, 'time'),
    partition: partition as number | undefined,
  };
}
