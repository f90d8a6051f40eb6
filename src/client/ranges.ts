import { ListOffsets } from '../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../protocol/isolation.ts';
import { VarveError } from '../system/errors.ts';
import { checkCode, type TopicClient } from './topic-client.ts';

const LATEST = -1;
const EARLIEST = -2;

export type Start = 'earliest' | { offset: number } | { timeMs: number };

export interface Range {
  partition: number;
  start: number;
  /** Exclusive. */
  end: number;
}

function listOffsets(client: TopicClient, wanted: number[], timestamp: number): Promise<number[]> {
  return client.retry(async () => {
    const offsets = new Map<number, number>();
    for (const leader of new Set(wanted.map((partition) => client.leaderOf(partition)))) {
      const partitions = wanted
        .filter((partition) => client.leaderOf(partition) === leader)
        .map((partitionIndex) => ({ partitionIndex, timestamp }));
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

/** What there is to read now, in one partition or in all. A range may be empty. */
export async function findRanges(client: TopicClient, from: Start, partition?: number): Promise<Range[]> {
  const all = await client.retry(() => Promise.resolve(client.partitions));
  if (partition !== undefined && !all.includes(partition)) {
    throw new VarveError(
      'missing',
      `The topic ${client.topic} has no partition ${partition}: its last is ${all.length - 1}.`,
    );
  }
  const wanted = partition === undefined ? all : [partition];
  const ends = await listOffsets(client, wanted, LATEST);
  const starts = await listOffsets(client, wanted, from !== 'earliest' && 'timeMs' in from ? from.timeMs : EARLIEST);
  // A time after the last record has the offset -1.
  const ranges = wanted.map((each, i) => ({
    partition: each,
    start: starts[i]! < 0 ? ends[i]! : starts[i]!,
    end: ends[i]!,
  }));
  if (from === 'earliest' || 'timeMs' in from) return ranges;
  checkOffset(from.offset, ranges);
  return ranges.map((range) => ({ ...range, start: from.offset }));
}
