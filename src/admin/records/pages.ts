// A page of a partition's records, one record, or a part of one.
import { VarveError } from '../../system/errors.ts';
import type { Part, Span } from './decode.ts';
import type { Reading } from './reading.ts';
import type { RecordPage, ShownRecord } from './replies.ts';
import { BY_ITSELF } from './show.ts';
import type { Chunk } from './source.ts';

/** A page ends with the record that passes this. */
const PAGE_BYTES = 512 * 1024;

export interface PageQuery {
  partition: number;
  limit: number;
  from?: number;
  time?: number;
  before?: number;
}

export interface Place {
  partition: number;
  offset: number;
}

async function spanOf(reading: Reading, partition: number): Promise<Span> {
  const { startOffset, endOffset } = (await reading.bounds([partition])).get(partition)!;
  return { from: startOffset, to: endOffset };
}

export async function readPage(reading: Reading, query: PageQuery): Promise<RecordPage> {
  const { partition, limit, time, before = Infinity } = query;
  const all = await spanOf(reading, partition);
  const room = { records: limit, bytes: PAGE_BYTES };
  const clamp = (offset: number): number => Math.min(Math.max(offset, all.from), all.to);
  const page = (records: ShownRecord[], from: number, to: number): RecordPage => ({
    ...{ partition, startOffset: all.from, endOffset: all.to, records },
    previous: from > all.from ? from : null,
    next: to < all.to ? to : null,
  });
  const start = time === undefined ? query.from : await reading.offsetAt(partition, time, all);
  if (start === undefined) {
    const { records, reached } = await reading.backwards(partition, { ...all, to: clamp(before) }, room);
    return page(records, reached, clamp(before));
  }
  const { records, reached } = await reading.forwards(partition, { ...all, from: clamp(start) }, room);
  return page(records, clamp(start), reached);
}

async function chunkAt(reading: Reading, { partition, offset }: Place): Promise<Chunk> {
  const { from, to } = await spanOf(reading, partition);
  if (offset >= from && offset < to) return reading.read(partition, offset);
  const held = from < to ? `offsets ${from} to ${to - 1}` : 'no records';
  throw new VarveError('missing', `There is no offset ${offset}. Partition ${partition} holds ${held}.`);
}

export async function readRecord(reading: Reading, place: Place): Promise<ShownRecord> {
  const { offset } = place;
  const selection = { from: offset, to: offset + 1, room: { records: 1, bytes: Infinity }, cuts: BY_ITSELF };
  const [record] = await reading.decoder.run('first', await chunkAt(reading, place), selection);
  if (record) return record;
  throw new VarveError('missing', `Offset ${offset} holds no record: it was compacted away, aborted or a marker.`);
}

export async function readPart(reading: Reading, { part, ...place }: Place & { part: Part }): Promise<Buffer> {
  const { offset } = place;
  const bytes = await reading.decoder.run('part', await chunkAt(reading, place), {
    from: offset,
    to: offset + 1,
    part,
  });
  if (bytes) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const name = typeof part === 'number' ? `a value in header ${part}` : `a ${part}`;
  throw new VarveError('missing', `Offset ${offset} holds no record with ${name}.`);
}
