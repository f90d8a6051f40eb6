// What only a partition's leader knows: its offsets, and its size with the tail.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describeSizes } from '../../gateway/handlers/cluster/describe-log-dirs.ts';
import type { PartitionEnd } from '../../offload/extent-report.ts';
import { DescribeLogDirs, ListOffsets } from '../../protocol/generated/messages.ts';
import type { ListedTopic } from '../../storage/topic-listing.ts';
import type { Topic } from '../../storage/topics.ts';
import { BATCH_SIZE } from '../../system/batches.ts';
import { VarveError } from '../../system/errors.ts';
import { groupBy } from '../../system/group-by.ts';
import { checkOutcome, type Gateways } from './gateways.ts';
import type { Ask } from './local-call.ts';

export const LATEST = -1;
export const EARLIEST = -2;
/** A lookup by time may read from the archive, and another gateway has only seconds to answer. */
const TIME_BATCH_SIZE = 64;

export interface Place {
  topic: ListedTopic;
  partition: number;
}

/** A number for each place that was asked about, in order. It is absent if `failure` says why. */
export interface Answers {
  values: (number | undefined)[];
  failure?: Error;
}

type Answer = [topic: string, partition: number, value: number];
type Question = (ask: Ask, asked: [topic: ListedTopic, indexes: number[]][]) => AsyncIterable<Answer>;

async function askLeaders(gateways: Gateways, places: Place[], size: number, question: Question): Promise<Answers> {
  const { placement } = gateways.services.log;
  const answers: Answers = { values: [] };
  for (let at = 0; at < places.length; at += size) {
    const batch = places.slice(at, at + size);
    const found = new Map<string, number>();
    const valueOf = ({ topic, partition }: Place): number | undefined => found.get(`${topic.name} ${partition}`);
    const askOne = async ([nodeId, led]: [number, Place[]]): Promise<void> => {
      const asked: Parameters<Question>[1] = [];
      for (const [topic, some] of groupBy(led, ({ topic }) => topic))
        asked.push([topic, some.map(({ partition }) => partition)]);
      for await (const [name, index, value] of question(gateways.at(nodeId), asked)) {
        found.set(`${name} ${index}`, value);
      }
    };
    const round = async (): Promise<void> => {
      const open = batch.filter((place) => valueOf(place) === undefined);
      const byLeader = groupBy(open, ({ topic, partition }) => placement.leaderOf(topic, partition).nodeId);
      for (const each of await Promise.allSettled(Array.from(byLeader, askOne))) {
        if (each.status === 'rejected') throw each.reason;
      }
      if (open.every((place) => valueOf(place) !== undefined)) return;
      throw new VarveError('unavailable', 'Some partitions have no leader. Try again, and see "varve status".');
    };
    // Once is enough to wait for a gateway that is away.
    await (answers.failure ? round() : gateways.retry(round)).catch((error: unknown) => {
      if (!(error instanceof VarveError)) throw error;
      answers.failure ??= error;
    });
    answers.values.push(...batch.map(valueOf));
    await nextTurn();
  }
  return answers;
}

/** `timestamp` is a time, `EARLIEST` or `LATEST`. A time that no record has reached gives -1. */
export function offsetsAt(gateways: Gateways, places: Place[], timestamp: number): Promise<Answers> {
  return askLeaders(gateways, places, timestamp < 0 ? BATCH_SIZE : TIME_BATCH_SIZE, async function* (ask, asked) {
    const topics = asked.map(([{ name }, indexes]) => ({
      name,
      partitions: indexes.map((partitionIndex) => ({ partitionIndex, timestamp })),
    }));
    const replies = (await ask(ListOffsets, 7, { replicaId: -1, topics })).topics.flatMap(({ name, partitions }) =>
      partitions.map((reply) => ({ name, ...reply })),
    );
    for (const { name, partitionIndex, errorCode, offset } of replies)
      if (!errorCode) yield [name, partitionIndex, offset];
    const failed = replies.find(({ errorCode }) => errorCode);
    if (failed) checkOutcome(failed, `find the offset in ${failed.name} partition ${failed.partitionIndex}`);
  });
}

export function sizesOf(gateways: Gateways, places: Place[]): Promise<Answers> {
  return askLeaders(gateways, places, BATCH_SIZE, async function* (ask, asked) {
    const topics = asked.map(([{ name }, partitions]) => ({ topic: name, partitions }));
    // A request names its topics, and looking those up would fill the cache with every topic that is listed.
    const replies =
      ask === gateways.here
        ? await describeSizes(asked, gateways.services)
        : ((await ask(DescribeLogDirs, 2, { topics })).results[0]?.topics ?? []);
    for (const { name, partitions = [] } of replies) {
      for (const { partitionIndex, partitionSize } of partitions) yield [name!, partitionIndex!, partitionSize!];
    }
  });
}

export function placesOf(topic: ListedTopic, from = 0, to = topic.partitionCount): Place[] {
  return Array.from({ length: Math.max(to - from, 0) }, (_, at) => ({ topic, partition: from + at }));
}

/** The ends of the partitions that other gateways lead. */
export async function farEnds(gateways: Gateways, topic: Topic): Promise<Map<number, PartitionEnd>> {
  const { placement } = gateways.services.log;
  const places = placesOf(topic).filter(({ partition }) => !placement.leads(topic, partition));
  const ends = allOf(await offsetsAt(gateways, places, LATEST));
  const sizes = allOf(await sizesOf(gateways, places));
  return new Map(places.map(({ partition }, at) => [partition, { endOffset: ends[at]!, sizeBytes: sizes[at]! }]));
}

/** For a caller that cannot do without any. */
export function allOf({ values, failure }: Answers): number[] {
  if (failure) throw failure;
  return values as number[];
}

/** Null unless all are known. */
export function sumOf(values: (number | null | undefined)[]): number | null {
  return values.reduce<number | null>(
    (sum, value) => (sum === null || typeof value !== 'number' ? null : sum + value),
    0,
  );
}
