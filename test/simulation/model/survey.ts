// Reads all that a broker holds, as a client would, while no one writes.
import assert from 'node:assert/strict';
import { ErrorCode, errorName } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import type { Gateway } from '../machine/gateway.ts';
import type { World } from '../world/world.ts';
import { nextOffsetOf, type Reading } from './check-fetch.ts';
import type { History, Partition, Topic } from './history.ts';

/** The config that the load changes. */
export const SETTING = 'max.message.bytes';
const PATIENCE_MS = 120_000;
const TRIES_AT_DAMAGE = 3;
const TOPIC_RESOURCE = 2;

export interface TopicSurvey {
  partitions: { readings: Reading[]; isWhole: boolean }[];
  setting: string;
  /** A group is left out while its offset is pending or cannot be read. */
  offsets: Map<string, string | undefined>;
}

export type Survey = Map<string, TopicSurvey>;

export function offsetValue({ committedOffset, committedMetadata }): string {
  return `${committedOffset} ${committedMetadata}`;
}

export async function read(
  world: World,
  gateway: Gateway,
  [topic, partition]: [Topic, Partition],
  { offset, isCommitted, maxWaitMs = 0, partitionMaxBytes = 1 << 20 },
): Promise<Reading | undefined> {
  const asked = { offset, isCommitted, askedAt: world.next(), knownEnd: partition.endOffset };
  const topics = [
    { topic: topic.name, partitions: [{ partition: partition.index, fetchOffset: offset, partitionMaxBytes }] },
  ];
  const reply = await gateway.call(api.Fetch, 12, {
    maxWaitMs,
    minBytes: 1,
    isolationLevel: Number(isCommitted),
    topics,
  });
  // A gateway that has been replaced may serve the past for a lease, as a Kafka leader may.
  if (reply && 'isFromPast' in reply) Object.assign(asked, { askedAt: 0, knownEnd: 0 });
  return (
    reply && { ...asked, fetched: reply.responses[0].partitions[0], answeredAt: world.next(), nowMs: world.clock.now() }
  );
}

export async function startOf(gateway: Gateway, { name }: Topic, { index }: Partition): Promise<number | undefined> {
  const topics = [{ name, partitions: [{ partitionIndex: index, timestamp: -2 }] }];
  const found = (await gateway.call(api.ListOffsets, 8, { replicaId: -1, topics }))?.topics[0].partitions[0];
  return found?.errorCode === ErrorCode.NONE ? found.offset : undefined;
}

export class Surveyor {
  readonly #world: World;
  readonly #gateway: Gateway;

  constructor(world: World, gateway: Gateway) {
    this.#world = world;
    this.#gateway = gateway;
  }

  /** Never settles if the broker dies meanwhile. */
  async survey(history: History): Promise<Survey> {
    const listed = await this.#insist('Metadata', () => this.#gateway.call(api.Metadata, 12, { topics: null }));
    const surveys = listed.topics.flatMap(({ name, isInternal, partitions }) => {
      const topic = history.topics.find((each) => each.name === name);
      if (isInternal) return [];
      assert(topic?.partitions.length === partitions.length, `No one created ${name} as it is`);
      return this.#topic(topic).then((survey) => [topic.name, survey] as const);
    });
    return new Map(await Promise.all(surveys));
  }

  async #topic(topic: Topic): Promise<TopicSurvey> {
    const partitions = await Promise.all(topic.partitions.map((partition) => this.#partition(topic, partition)));
    const offsets: TopicSurvey['offsets'] = new Map();
    for (const groupId of topic.offsets.keys()) {
      let failures = 0;
      const { errorCode, committedOffset, metadata } = await this.#insist(`The offsets of ${groupId}`, async () => {
        const topics = [{ name: topic.name, partitionIndexes: [0] }];
        const reply = await this.#gateway.call(api.OffsetFetch, 7, { groupId, requireStable: true, topics });
        const found = reply && { ...reply.topics[0]?.partitions[0], ...(reply.errorCode ? reply : {}) };
        if (!found?.errorCode || found.errorCode === ErrorCode.UNSTABLE_OFFSET_COMMIT) return found;
        return this.#world.hasLastingDamage && ++failures >= TRIES_AT_DAMAGE && found;
      });
      const value = committedOffset! < 0 ? undefined : offsetValue({ committedOffset, committedMetadata: metadata });
      if (!errorCode) offsets.set(groupId, value);
    }
    const setting = await this.#insist(`The configs of ${topic.name}`, async () => {
      const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: topic.name, configurationKeys: [SETTING] }];
      return (await this.#gateway.call(api.DescribeConfigs, 4, { resources }))?.results[0].configs[0]?.value;
    });
    return { partitions, offsets, setting };
  }

  /** Reads what is committed, and then the rest. */
  async #partition(topic: Topic, partition: Partition) {
    const result = { readings: [] as Reading[], isWhole: true };
    let [offset, isCommitted, failures] = [0, true, 0];
    for (let isDone = false; !isDone;) {
      await this.#insist(`Offset ${offset} of ${topic.name}-${partition.index}`, async () => {
        const reading = await read(this.#world, this.#gateway, [topic, partition], { offset, isCommitted });
        if (!reading) return undefined;
        const { errorCode, lastStableOffset, highWatermark } = reading.fetched;
        if (errorCode) this.#world.note(`The survey of ${topic.name} meets ${errorName(errorCode)}`);
        if (errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) {
          const start = await startOf(this.#gateway, topic, partition);
          return start! > offset && (offset = start!);
        }
        if (errorCode === ErrorCode.CORRUPT_MESSAGE && this.#world.hasLastingDamage && ++failures >= TRIES_AT_DAMAGE) {
          result.isWhole = false;
          return ++offset;
        }
        if (errorCode) return undefined;
        const from = offset;
        result.readings.push(reading);
        [offset, failures] = [nextOffsetOf(reading), 0];
        isDone = offset >= highWatermark;
        if (isCommitted && offset >= lastStableOffset) return !(isCommitted = false);
        return isDone || offset > from;
      });
    }
    return result;
  }

  async #insist<Result>(what: string, attempt: () => Promise<Result | false | null | undefined>): Promise<Result> {
    for (let waitedMs = 0, waitMs = 20; waitedMs < PATIENCE_MS; waitedMs += waitMs = Math.min(2 * waitMs, 2000)) {
      const result = await attempt();
      if (result) return result;
      await this.#gateway.sleep(waitMs);
    }
    assert.fail(`${what} cannot be read`);
  }
}
