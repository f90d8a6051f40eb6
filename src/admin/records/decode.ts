// The work on a chunk of batches. It can take long, so it is free of I/O and can run on another thread.
import { committedBatches } from '../../client/committed-batches.ts';
import { batchBaseOffset, batchEndOffset, batchMaxTimestamp } from '../../protocol/batch.ts';
import { inflateBriefly } from '../../protocol/compression.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import type { ShownRecord } from './replies.ts';
import { fill, isFull, showRecord, type Cuts, type Room } from './show.ts';
import type { Chunk } from './source.ts';

/** The offsets that count. `to` is the first that does not. */
export interface Span {
  from: number;
  to: number;
}

export interface Selection extends Span {
  room: Room;
  cuts: Cuts;
}

/** A number stands for that header's value. */
export type Part = 'key' | 'value' | number;

function batchesIn(chunk: Chunk, { from, to }: Span): Buffer[] {
  return [...committedBatches(chunk)].filter((batch) => batchEndOffset(batch) > from && batchBaseOffset(batch) < to);
}

/** A record holds only until the next. */
function* within(cursor: RecordCursor, { from, to }: Span): Generator<RecordCursor> {
  while (cursor.next() && cursor.offset < to) if (cursor.offset >= from) yield cursor;
}

function* recordsIn(batches: Buffer[], span: Span): Generator<RecordCursor> {
  for (const batch of batches) yield* within(new RecordCursor(batch, inflateBriefly), span);
}

/** Records can only be walked forwards, so a first walk finds where the last `count` begin. */
function lastOf(batch: Buffer, span: Span, count: number): Iterable<RecordCursor> {
  const cursor = new RecordCursor(batch, inflateBriefly);
  const offsets: number[] = [];
  let seen = 0;
  for (const { offset } of within(cursor, span)) offsets[seen++ % count] = offset;
  return within(new RecordCursor(batch, () => cursor.bytes), { from: Math.min(...offsets), to: span.to });
}

const decodings = {
  /** As many of the first as there is room for. */
  first(chunk: Chunk, { room: given, cuts, ...span }: Selection): ShownRecord[] {
    const room = { ...given };
    const records = [];
    for (const cursor of recordsIn(batchesIn(chunk, span), span)) {
      records.push(showRecord(chunk.partitionIndex, cursor, cuts));
      fill(room, records.at(-1)!);
      if (isFull(room)) break;
    }
    return records;
  },

  /** As many of the last as there is room for, newest first. */
  last(chunk: Chunk, { room: given, cuts, ...span }: Selection): ShownRecord[] {
    const room = { ...given };
    const records = [];
    for (const batch of batchesIn(chunk, span).reverse()) {
      const shown = Array.from(lastOf(batch, span, room.records), (each) =>
        showRecord(chunk.partitionIndex, each, cuts),
      );
      for (const record of shown.reverse()) {
        records.push(record);
        fill(room, record);
        if (isFull(room)) return records;
      }
    }
    return records;
  },

  /** The offset of the first record whose time is at or after `timeMs`. */
  firstAt(chunk: Chunk, { timeMs, ...span }: Span & { timeMs: number }): number | undefined {
    const batches = batchesIn(chunk, span).filter((batch) => batchMaxTimestamp(batch) >= timeMs);
    for (const { timestamp, offset } of recordsIn(batches, span)) if (timestamp >= timeMs) return offset;
    return undefined;
  },

  /** A copy of a part of the span's first record. Nothing if there is no such record, or the part is null or absent. */
  part(chunk: Chunk, { part, ...span }: Span & { part: Part }): Uint8Array | undefined {
    const [record] = recordsIn(batchesIn(chunk, span), span);
    const bytes = typeof part === 'number' ? record?.firstHeaders(part + 1).headers[part]?.value : record?.[part];
    return bytes ? new Uint8Array(bytes) : undefined;
  },
};

type Decodings = typeof decodings;
export type Decoding = keyof Decodings;
export type Asked<Name extends Decoding> = Parameters<Decodings[Name]>[1];
export type Decoded<Name extends Decoding> = ReturnType<Decodings[Name]>;

export function decode<Name extends Decoding>(name: Name, chunk: Chunk, asked: Asked<Name>): Decoded<Name> {
  return (decodings[name] as (chunk: Chunk, asked: Asked<Name>) => Decoded<Name>)(chunk, asked);
}
