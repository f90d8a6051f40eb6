// Follows a topic for a WebSocket. It keeps only offsets, and reads a message once the last has been sent, so nothing
// piles up for a slow client and producers do no work for it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Topic, Topics } from '../../storage/topics.ts';
import { VarveError } from '../../system/errors.ts';
import type { Channel } from '../route.ts';
import { deleted, type RecordReader } from './reader.ts';
import type { Reading } from './reading.ts';
import type { TailMessage } from './replies.ts';
import { isFull } from './show.ts';

const PAUSE_MS = 200;
const MESSAGE_ROOM = { records: 200, bytes: 256 * 1024 };
/** A partition that is further behind than this goes on from its newest records. */
const MAX_BEHIND = 1000;
const MAX_PARTITIONS = 1000;

export interface TailQuery {
  partition?: number;
  from?: number;
}

/** The next offset of each partition. Those that were served longest ago come first. */
type Positions = Map<number, number>;
type Records = Extract<TailMessage, { type: 'records' }>;

function indexesOf(topic: Topic, { partition }: TailQuery): number[] {
  if (partition !== undefined) return [partition];
  if (topic.partitionCount <= MAX_PARTITIONS) return [...Array(topic.partitionCount).keys()];
  throw new VarveError('usage', `A tail follows at most ${MAX_PARTITIONS} partitions. Name one with partition=N.`);
}

async function firstPositions(reading: Reading, query: TailQuery): Promise<Positions> {
  const indexes = indexesOf(reading.topic, query);
  const bounds = await reading.bounds(indexes);
  return new Map(indexes.map((index) => [index, Math.min(query.from ?? Infinity, bounds.get(index)!.endOffset)]));
}

async function advance(reading: Reading, query: TailQuery, before: Positions): Promise<[Records, Positions]> {
  const bounds = await reading.bounds(indexesOf(reading.topic, query));
  const positions = new Map(before);
  // A partition may be new, and a read-only broker's may have been shortened.
  for (const [index, { endOffset }] of bounds) positions.set(index, Math.min(before.get(index) ?? 0, endOffset));
  const waiting = [...positions].filter(([index, offset]) => offset < bounds.get(index)!.endOffset);
  const share = Math.ceil(MESSAGE_ROOM.records / waiting.length);
  const message: Records = { type: 'records', records: [], skipped: [], behind: 0 };
  const left = { ...MESSAGE_ROOM };
  let isOver = false;
  for (const [partition, offset] of waiting) {
    const { startOffset, endOffset: to } = bounds.get(partition)!;
    let from = offset;
    if (!isOver) {
      from = Math.max(startOffset, to - offset > MAX_BEHIND ? to - share : offset);
      if (from > offset) message.skipped.push({ partition, fromOffset: offset, toOffset: from });
      const room = { records: Math.min(share, left.records), bytes: left.bytes };
      const { records, reached } = await reading.forwards(partition, { from, to }, room);
      message.records.push(...records);
      left.records -= records.length;
      left.bytes = room.bytes;
      isOver = isFull(left) || reading.isLate;
      positions.delete(partition);
      positions.set(partition, (from = reached));
    }
    message.behind += to - from;
  }
  return [message, positions];
}

/** Ends only by throwing. */
export async function tail(
  { records: reader, topics }: { records: RecordReader; topics: Pick<Topics, 'byName'> },
  topic: Topic,
  query: TailQuery,
  channel: Channel<TailMessage>,
): Promise<never> {
  let positions = await reader.run('tail', topic, (reading) => firstPositions(reading, query));
  const starts = Array.from(positions, ([partition, offset]) => ({ partition, offset }));
  await channel.send({ type: 'started', positions: starts });
  for (let toldBehind = 0; ; await sleep(PAUSE_MS, undefined, { signal: channel.signal })) {
    const current = await topics.byName(topic.name);
    if (current?.id !== topic.id) throw deleted(topic);
    const [message, moved] = await reader.run('tail', current, (reading) => advance(reading, query, positions));
    const { records, skipped, behind } = message;
    if (records.length + skipped.length > 0 || behind !== toldBehind) await channel.send(message);
    [positions, toldBehind] = [moved, behind];
  }
}
