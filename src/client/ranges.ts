import { ListOffsets } from '../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../protocol/isolation.ts';
import { VarveError } from '../system/errors.ts';
import { checkCode, type TopicClient } from './topic-client.ts';

const LATEST = -1;
const EARLIEST = -2;

export type End = { offset: number } | { timeMs: number };
export type Start = 'earliest' | 'latest' | End;

export interface Selection {
  /** Exclusive. */
  to?: End | undefined;
  partition?: number | undefined;
}

export interface Range {
  partition: number;
  start: number;
  /** Exclusive. It is lowered when the record that `toMs` stands for is found. */
  end: number;
  /**
   * The range begins with the first record at or after `fromMs`, and ends before the first at or after `toMs`. A
   * broker's lookup only gets near those, because it also finds markers and aborted records.
   */
  fromMs?: number | undefined;
  toMs?: number | undefined;
  /** Where the lookup of `toMs` points. The end is there or later. */
  likelyEnd?: number | undefined;
}

function listOffsets(client: TopicClient, wanted: number[], timestamp: number): Promise<number[]> {
  return client.retry(async () => {
    const offsets = new Map<number, number>();
    for (const [leader, led] of client.byLeader(wanted, Number)) {
      const partitions = led.map((partitionIndex) => ({ partitionIndex, timestamp }));
      const request = { replicaId: -1, isolationLevel: READ_COMMITTED, topics: [{ name: client.topic, partitions }] };
      const { topics } = await client.call(leader, ListOffsets, 2, request);
      for (const { partitionIndex, errorCode, offset } of topics[0]?.partitions ?? []) {
        checkCode(errorCode, `the offsets of partition ${partitionIndex}`);
        offsets.set(partitionIndex, offset);
      }
    }
    if (offsets.size !== wanted.length) throw new VarveError('unavailable', 'The broker left out a partition.');
    return wanted.map((partition) => offsets.get(partition)!);
  });
}

function checkOffset(offset: number, ranges: Range[]): void {
  const trimmed = ranges.find(({ start }) => offset < start);
  if (trimmed) {
    const fact = `Partition ${trimmed.partition} starts at offset ${trimmed.start}, after ${offset}.`;
    throw new VarveError('usage', `${fact} Use --from earliest to read what there is.`);
  }
  const end = ranges.reduce((max, range) => Math.max(max, range.end), 0);
  if (offset > end) {
    throw new VarveError(
      'usage',
      `Offset ${offset} is past the end, which is ${end}. A time is written as 2026-05-01T12:00:00Z.`,
    );
  }
}

export function checkPartition({ topic }: TopicClient, partition: number, count: number): void {
  if (partition < count) return;
  throw new VarveError('missing', `The topic ${topic} has no partition ${partition}: its last is ${count - 1}.`);
}

export function timeOf(position: Start | undefined): number | undefined {
  return typeof position === 'object' && 'timeMs' in position ? position.timeMs : undefined;
}

export function offsetOf(position: Start | undefined): number | undefined {
  return typeof position === 'object' && 'offset' in position ? position.offset : undefined;
}

/** What there is to read now, in one partition or in all. A range may be empty. */
export async function findRanges(client: TopicClient, from: Start, selection: Selection = {}): Promise<Range[]> {
  const { to, partition } = selection;
  const all = await client.lookUp();
  checkPartition(client, partition ?? 0, all.length);
  const wanted = partition === undefined ? all : [partition];
  const [fromMs, toMs, fromOffset] = [timeOf(from), timeOf(to), offsetOf(from)];
  const ends = await listOffsets(client, wanted, LATEST);
  // A time after the last record has the offset -1.
  const offsetsAt = async (timestamp: number): Promise<number[]> =>
    (await listOffsets(client, wanted, timestamp)).map((offset, i) =>
      Math.min(offset < 0 ? Infinity : offset, ends[i]!),
    );
  const starts = from === 'latest' ? ends : await offsetsAt(fromMs ?? EARLIEST);
  const likelyEnds = toMs === undefined ? undefined : await offsetsAt(toMs);
  const ranges = wanted.map((partition, i): Range => ({
    partition,
    start: starts[i]!,
    end: ends[i]!,
    fromMs,
    toMs,
    likelyEnd: likelyEnds?.[i],
  }));
  if (fromOffset !== undefined) checkOffset(fromOffset, ranges);
  for (const range of ranges) {
    range.start = fromOffset ?? range.start;
    range.end = Math.min(range.end, offsetOf(to) ?? Infinity);
  }
  return ranges;
}
