// Describes a record so that a page can show it.
import { isUtf8 } from 'node:buffer';
import type { RecordCursor } from '../../protocol/record-cursor.ts';
import type { Shown, ShownRecord } from './replies.ts';

/** How much of a record is shown. */
export interface Cuts {
  keyBytes: number;
  valueBytes: number;
  headers: number;
  /** Of each header's key, and of its value. */
  headerBytes: number;
}

export const IN_A_LIST: Cuts = { keyBytes: 1024, valueBytes: 8 * 1024, headers: 20, headerBytes: 256 };
export const BY_ITSELF: Cuts = { keyBytes: 2 ** 20, valueBytes: 2 ** 20, headers: 1000, headerBytes: 1024 };

/** Parsing takes many times a text's size in memory, so a longer one counts as text. */
const MAX_JSON_BYTES = 2 ** 20;
/** About what the names and numbers around a text take in a reply. */
const WRAPPING_BYTES = 64;
/** A small number in binary is valid UTF-8 too. Tabs, line ends and the escapes of coloured logs belong to text. */
// eslint-disable-next-line no-control-regex
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]/;

function isJson(bytes: Buffer, beginning: string): boolean {
  if (bytes.length > MAX_JSON_BYTES || !/^\s*[[{]/.test(beginning)) return false;
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}

/** Ends between two characters. */
function beginningOf(utf8: Buffer, maxBytes: number): string {
  let end = maxBytes;
  while (end < utf8.length && (utf8[end]! & 0xc0) === 0x80) end--;
  return utf8.toString('utf8', 0, end);
}

export function show(bytes: Buffer, maxBytes: number): Shown {
  const size = { sizeBytes: bytes.length, isCut: bytes.length > maxBytes };
  const text = isUtf8(bytes) ? beginningOf(bytes, maxBytes) : undefined;
  if (text === undefined || CONTROL.test(text))
    return { kind: 'binary', text: bytes.toString('hex', 0, maxBytes), ...size };
  return { kind: isJson(bytes, text) ? 'json' : 'text', text, ...size };
}

function partsOf({ key, value, headers }: Pick<ShownRecord, 'key' | 'value' | 'headers'>): (Shown | null)[] {
  return [key, value, ...headers.flatMap((header) => [header.key, header.value])];
}

export function showRecord(partition: number, record: RecordCursor, cuts: Cuts): ShownRecord {
  const { offset, timestamp, key, value } = record;
  const { headers, count: headerCount } = record.firstHeaders(cuts.headers);
  const parts = {
    key: key && show(key, cuts.keyBytes),
    value: value && show(value, cuts.valueBytes),
    headers: headers.map((header) => ({
      key: show(header.key, cuts.headerBytes),
      value: header.value && show(header.value, cuts.headerBytes),
    })),
  };
  const isCut = headerCount > headers.length || partsOf(parts).some((part) => part?.isCut);
  return { partition, offset, timestamp, ...parts, headerCount, isCut };
}

/** About what a record takes in a reply. */
export function weightOf(record: ShownRecord): number {
  return partsOf(record).reduce((sum, part) => sum + (part?.text.length ?? 0) + WRAPPING_BYTES, 0);
}

/** What one reply still has room for. */
export interface Room {
  records: number;
  bytes: number;
}

export function isFull({ records, bytes }: Room): boolean {
  return records <= 0 || bytes <= 0;
}

export function fill(room: Room, record: ShownRecord): void {
  room.records--;
  room.bytes -= weightOf(record);
}
