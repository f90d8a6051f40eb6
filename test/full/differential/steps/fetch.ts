import { ErrorCode } from '../../../../src/protocol/errors.ts';
import { Fetch, ListOffsets, type FetchResponse } from '../../../../src/protocol/generated/messages.ts';
import { batchesOf } from '../normalise.ts';
import type { Step, World } from '../world.ts';

const FIRST_WITH_SESSIONS = 7;
const FIRST_WITH_TOPIC_IDS = 13;
const PLENTY_BYTES = 1 << 20;

export interface Session {
  sessionId: number;
  sessionEpoch: number;
  version: number;
  isolationLevel: number;
}

export function offsetNear({ random }: World, endOffset = 0) {
  return random.mostly(random.pick([0, endOffset, random.below(endOffset + 1)]), endOffset + 1, endOffset + 50, -1, -5);
}

export function leaderEpoch({ random }: World) {
  return random.nearlyAlways(random.pick([-1, 0]), 3, -2);
}

/** Limits are tiny or ample, because compressors disagree on sizes. */
function byteLimit({ random }: World) {
  return random.mostly(PLENTY_BYTES, 1, 0);
}

function wanted(world: World) {
  return world.places(3).map(({ name, topicId, indexes, endOffsets }) => ({
    topic: name,
    topicId,
    partitions: indexes.map((partition) => ({
      partition,
      fetchOffset: offsetNear(world, endOffsets[partition]),
      currentLeaderEpoch: leaderEpoch(world),
      lastFetchedEpoch: world.random.mostly(-1, 0, 0, 3),
      partitionMaxBytes: byteLimit(world),
    })),
  }));
}

/** A session's reply names a topic once for each run of its partitions, so the grouping is a matter of order. */
function regroup(reply: FetchResponse) {
  reply.responses = reply.responses.flatMap((topic) =>
    topic.partitions.map((each) => ({ ...topic, partitions: [each] })),
  );
}

/** Reads every partition through at both isolation levels, however few batches each reply holds. */
export async function readEverything(world: World) {
  for (const { name, endOffsets } of world.logNames.map((name) => world.topic(name))) {
    for (const partition of endOffsets.keys()) {
      const start = { replicaId: -1, topics: [{ name, partitions: [{ partitionIndex: partition, timestamp: -2 }] }] };
      const { offset } = (await world.pair.ask(ListOffsets, 7, start))!.topics[0].partitions[0];
      for (const isolationLevel of [0, 1]) await readFrom(world, name, partition, offset, isolationLevel);
    }
  }
}

async function readFrom(world: World, topic: string, partition: number, fetchOffset: number, isolationLevel: number) {
  const ends: number[] = [];
  const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: PLENTY_BYTES }] }];
  await world.pair.ask(Fetch, 12, { isolationLevel, topics }, ({ responses }) => {
    ends.push(batchesOf(responses[0].partitions[0]).at(-1)?.endOffset ?? fetchOffset);
  });
  if (Math.min(...ends) > fetchOffset) await readFrom(world, topic, partition, Math.min(...ends), isolationLevel);
}

async function continueSession(world: World, version: number, session: Session) {
  const { random } = world;
  const forgotten = world
    .places(1)
    .map(({ name, topicId, indexes }) => ({ topic: name, topicId, partitions: indexes }));
  const reply = await world.pair.ask(
    Fetch,
    version,
    {
      isolationLevel: session.isolationLevel,
      sessionId: random.nearlyAlways(session.sessionId, 12_345),
      sessionEpoch: random.nearlyAlways(session.sessionEpoch + 1, session.sessionEpoch + 5),
      topics: random.flip() ? wanted(world) : [],
      forgottenTopicsData: random.percent(30) ? forgotten : [],
      maxBytes: byteLimit(world),
    },
    regroup,
  );
  if (reply?.errorCode === ErrorCode.NONE) session.sessionEpoch++;
}

export const fetchSteps: Record<string, Step> = {
  async Fetch(world, version) {
    const { random, sessions } = world;
    const fits = (session: Session) => session.version >= FIRST_WITH_TOPIC_IDS === version >= FIRST_WITH_TOPIC_IDS;
    const session = version >= FIRST_WITH_SESSIONS && random.nearlyAlways(sessions.findLast(fits), sessions[0]);
    if (session && random.flip()) return continueSession(world, version, session);
    const isolationLevel = random.below(2);
    const reply = await world.pair.ask(
      Fetch,
      version,
      {
        isolationLevel,
        sessionEpoch: random.percent(session ? 15 : 70) ? 0 : -1,
        topics: random.nearlyAlways(wanted(world), []),
        maxBytes: byteLimit(world),
        minBytes: random.below(2),
        maxWaitMs: random.mostly(0, 5),
      },
      regroup,
    );
    if (reply?.sessionId) sessions.push({ sessionId: reply.sessionId, sessionEpoch: 0, version, isolationLevel });
  },
};
