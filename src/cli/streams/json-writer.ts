// A record as one line of JSON. `json-reader.ts` reads it back.
import { isUtf8 } from 'node:buffer';
import type { RangeCursor } from '../../client/range-cursor.ts';
import { ISO_TIME_LIMIT_MS } from '../../system/iso-time.ts';
import { literal, type LineBuffer, type Literal } from './line-buffer.ts';

const DAY_MS = 86_400_000;
const QUOTE = 0x22;
const DOT = 0x2e;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const CLOSE = 0x7d;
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

/** By character, for those below U+00A0 that JSON or a terminal does not take as they are. */
const ESCAPES = Array.from({ length: 0xa0 }, (_, code) => {
  if (code >= 0x7f) return literal(`\\u00${code.toString(16)}`);
  const escaped = JSON.stringify(String.fromCharCode(code)).slice(1, -1);
  return escaped.length > 1 ? literal(escaped) : undefined;
});

/** Whether one of a word's bytes may be a control character, a quote, a backslash or beyond ASCII. */
function needsCare(word: number): boolean {
  const special = ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return ((special | (word - 0x20202020) | (word + 0x01010101) | word) & 0x80808080) !== 0;
}

/** Returns false, with the output undefined, if the bytes are not UTF-8. */
function writeText(out: LineBuffer, source: Buffer, view: DataView, start: number, end: number): boolean {
  const { bytes, view: target } = out;
  let { at } = out;
  let isChecked = false;
  for (let from = start; from < end;) {
    if (from + 4 <= end) {
      const word = view.getInt32(from, true);
      if (!needsCare(word)) {
        target.setInt32(at, word, true);
        at += 4;
        from += 4;
        continue;
      }
    }
    for (const stop = Math.min(from + 4, end); from < stop; from++) {
      const byte = source[from]!;
      if (byte === QUOTE || byte === BACKSLASH) bytes[at++] = BACKSLASH;
      else if (byte < 0x20 || byte >= 0x7f) {
        if (byte > 0x7f && !(isChecked ||= isUtf8(source.subarray(from, end)))) return false;
        const escape = byte <= 0x7f ? ESCAPES[byte] : byte === 0xc2 ? ESCAPES[source[from + 1]!] : undefined;
        if (escape) {
          out.at = at;
          out.put(escape);
          at = out.at;
          if (byte === 0xc2) from++;
          continue;
        }
      }
      bytes[at++] = byte;
    }
  }
  out.at = at;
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
