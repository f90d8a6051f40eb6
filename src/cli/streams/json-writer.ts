// A record as one line of JSON. `json-reader.ts` reads it back.
import { isUtf8 } from 'node:buffer';
import type { RangeCursor } from '../../client/range-cursor.ts';
import { ISO_TIME_LIMIT_MS } from '../../system/iso-time.ts';
import { literal, type LineBuffer, type Literal } from './line-buffer.ts';

const DAY_MS = 86_400_000;
const QUOTE = 0x22;
const DOT = 0x2e;
const COLON = 0x3a;
const CLOSE = 0x7d;
const DELETE = 0x7f;
/** More than all that stands between two fields' contents. */
const FIXED_BYTES = 128;
/** A control character takes six. */
const MAX_GROWTH = 6;

type Field = Record<'text' | 'base64' | 'null', Literal>;

function field(before: string, name: string): Field {
  const start = `${before}"${name}`;
  return { text: literal(`${start}":"`), base64: literal(`${start}Base64":"`), null: literal(`${start}":null`) };
}

const PARTITION = literal('{"partition":');
const OFFSET = literal(',"offset":');
const TIME = literal(',"time":');
const TIME_END = literal('Z"');
const KEY = field(',', 'key');
const VALUE = field(',', 'value');
const HEADERS = literal(',"headers":[');
const FIRST_NAME = field('{', 'key');
const NEXT_NAME = field('},{', 'key');
const LINE_END = literal(']}\n');

/** By byte: up to two bytes to write, and above them their count. It is 0 for a byte that needs a closer look. */
const SHORT_FORMS = Int32Array.from({ length: 256 }, (_, byte) => {
  const form = Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1));
  return byte < DELETE && form.length <= 2 ? (form.length << 16) | form.readUIntLE(0, form.length) : 0;
});
/** By character, up to the last that a terminal could take for a command. */
const LONG_FORMS = Array.from({ length: 0xa0 }, (_, code) => literal(`\\u${code.toString(16).padStart(4, '0')}`));

/** Text is full of quotes, so a table is quicker than a test for them. It stops at a byte without a short form. */
function writeShortForms(out: LineBuffer, view: DataView, from: number, end: number): number {
  const target = out.view;
  let { at } = out;
  for (; from + 4 <= end; from += 4) {
    const word = view.getInt32(from, true);
    const a = SHORT_FORMS[word & 0xff]!;
    const b = SHORT_FORMS[(word >> 8) & 0xff]!;
    const c = SHORT_FORMS[(word >> 16) & 0xff]!;
    const d = SHORT_FORMS[word >>> 24]!;
    if (a === 0 || b === 0 || c === 0 || d === 0) break;
    target.setUint16(at, a, true);
    target.setUint16((at += a >> 16), b, true);
    target.setUint16((at += b >> 16), c, true);
    target.setUint16((at += c >> 16), d, true);
    at += d >> 16;
  }
  for (; from < end; from++) {
    const form = SHORT_FORMS[view.getUint8(from)]!;
    if (form === 0) break;
    target.setUint16(at, form, true);
    at += form >> 16;
  }
  out.at = at;
  return from;
}

/** Returns false, with the output undefined, if the bytes are not UTF-8. */
function writeText(out: LineBuffer, source: Buffer, view: DataView, start: number, end: number): boolean {
  let from = writeShortForms(out, view, start, end);
  if (from < end && !isUtf8(source.subarray(from, end))) return false;
  while (from < end) {
    const byte = source[from++]!;
    if (byte <= DELETE) out.put(LONG_FORMS[byte]!);
    else if (byte === 0xc2 && source[from]! < LONG_FORMS.length) out.put(LONG_FORMS[source[from++]!]!);
    else out.byte(byte);
    if (from < end && source[from]! < DELETE) from = writeShortForms(out, view, from, end);
  }
  return true;
}

function writeField(out: LineBuffer, names: Field, cursor: RangeCursor, start: number, sizeBytes: number): void {
  out.reserve(FIXED_BYTES + MAX_GROWTH * sizeBytes);
  if (sizeBytes < 0) return out.put(names.null);
  const { at } = out;
  const source = cursor.record!.bytes;
  out.put(names.text);
  if (!writeText(out, source, cursor.view, start, start + sizeBytes)) {
    out.at = at;
    out.put(names.base64);
    out.text(source.toString('base64', start, start + sizeBytes));
  }
  out.byte(QUOTE);
}

const dates = new Map<number, Literal>();
const MAX_DATES = 4096;

function dateOf(day: number): Literal {
  let date = dates.get(day);
  if (date) return date;
  if (dates.size === MAX_DATES) dates.clear();
  dates.set(day, (date = literal(`"${new Date(day * DAY_MS).toISOString().slice(0, 'YYYY-MM-DDT'.length)}`)));
  return date;
}

/** Kafka's -1 is null. A time that four digits of a year cannot show stays a number. */
function writeTime(out: LineBuffer, timeMs: number): void {
  if (timeMs < 0 || timeMs >= ISO_TIME_LIMIT_MS) return out.text(timeMs === -1 ? 'null' : String(timeMs));
  const day = Math.floor(timeMs / DAY_MS) | 0;
  const ms = (timeMs - day * DAY_MS) | 0;
  out.put(dateOf(day));
  out.digits((ms / 3_600_000) | 0, 2);
  out.byte(COLON);
  out.digits(((ms / 60_000) | 0) % 60, 2);
  out.byte(COLON);
  out.digits(((ms / 1000) | 0) % 60, 2);
  out.byte(DOT);
  out.digits(ms % 1000, 3);
  out.put(TIME_END);
}

function writeHeaders(out: LineBuffer, cursor: RangeCursor): void {
  let name = FIRST_NAME;
  cursor.record!.eachHeader((keyStart, keySize, valueStart, valueSize) => {
    writeField(out, name, cursor, keyStart, keySize);
    writeField(out, VALUE, cursor, valueStart, valueSize);
    name = NEXT_NAME;
  });
  out.byte(CLOSE);
}

export function writeJsonLine(out: LineBuffer, cursor: RangeCursor): void {
  const record = cursor.record!;
  out.reserve(FIXED_BYTES);
  out.put(PARTITION);
  out.number(cursor.range.partition);
  out.put(OFFSET);
  out.number(cursor.offset);
  out.put(TIME);
  writeTime(out, cursor.timeMs);
  writeField(out, KEY, cursor, record.keyStart, record.keySize);
  writeField(out, VALUE, cursor, record.valueStart, record.valueSize);
  out.put(HEADERS);
  if (record.hasHeaders) writeHeaders(out, cursor);
  out.put(LINE_END);
}
