import { randomBytes } from 'node:crypto';
import type { Api } from '../../../src/protocol/codec.ts';
import { Metadata } from '../../../src/protocol/generated/messages.ts';
import type { Pair } from './pair.ts';
import { Random } from './random.ts';
import { MetadataBarrier } from './settle.ts';
import type { ClassicGroup } from './steps/classic-groups.ts';
import type { ConsumerMember } from './steps/consumer-groups.ts';
import type { Session } from './steps/fetch.ts';
import type { Producer } from './steps/producers.ts';

export const UNKNOWN_TOPIC_ID = 'BBBBBBBBBBBBBBBBBBBBBA';

/** One request of this version, with whatever must go before and after it. */
export type Step = (world: World, version: number) => Promise<unknown>;

export interface Topic {
  name: string;
  topicId: string;
  /** As far as the steps have seen, for each partition. */
  endOffsets: number[];
  startOffsets: number[];
}

/**
 * What one sequence knows of the brokers' state. It only steers the steps towards requests that mean something: Kafka's
 * reply alone says what is right.
 */
export class World {
  readonly pair: Pair;
  readonly random: Random;
  readonly barrier: MetadataBarrier;
  /** Whether the other side is the Kafka 3 that stands in for dropped versions. */
  readonly isOld: boolean;
  /** Keeps this sequence's topics, groups and transactional ids apart from all others. */
  readonly prefix = `d${randomBytes(4).toString('hex')}-`;
  /** These hold records. */
  readonly logNames = this.#names('t0', 't1', 't2');
  /** These stay empty, so they may have any config. */
  readonly spareNames = this.#names('s0', 's1');
  readonly classicIds = this.#names('g0', 'g1');
  readonly consumerIds = this.#names('c0', 'c1');
  readonly migratingId = `${this.prefix}c2`;
  readonly transactionalIds = this.#names('x0', 'x1');
  readonly topics = new Map<string, Topic>();
  readonly producers = new Map<string, Producer>();
  readonly classicGroups = new Map<string, ClassicGroup>();
  readonly consumers = new Map<string, ConsumerMember>();
  readonly sessions: Session[] = [];
  readonly #versions: Map<Api, number[]>;

  constructor(pair: Pair, seed: number, versions: Map<Api, number[]>, isOld: boolean) {
    this.pair = pair;
    this.random = new Random(seed);
    this.barrier = new MetadataBarrier(pair.kafka);
    this.isOld = isOld;
    this.#versions = versions;
  }

  get topicNames() {
    return [...this.logNames, ...this.spareNames];
  }

  get groupIds() {
    return [...this.classicIds, ...this.consumerIds, `${this.prefix}plain`];
  }

  owns(name: string | null) {
    return name?.startsWith(this.prefix) ?? false;
  }

  /** One of the versions that both brokers serve. */
  version(api: Api, lowest = 0, highest = Infinity) {
    return this.random.pick(this.#versions.get(api)!.filter((version) => version >= lowest && version <= highest));
  }

  topic(name: string): Topic {
    return this.topics.get(name) ?? { name, topicId: UNKNOWN_TOPIC_ID, endOffsets: [0], startOffsets: [] };
  }

  /** Some topics that hold records, and some partitions of each. A few of either do not exist. */
  places(most = 2) {
    const { random } = this;
    const names = random.several(most, () => random.nearlyAlways(random.pick(this.logNames), `${this.prefix}absent`));
    const topics = new Map(names.map((name) => this.topic(name)).map((topic) => [topic.topicId, topic]));
    return Array.from(topics.values(), (topic) => {
      const count = topic.endOffsets.length;
      return { ...topic, indexes: random.several(most, () => random.nearlyAlways(random.below(count), count, -1)) };
    });
  }

  /** Follows a change to topics or configs. */
  async settle() {
    await this.barrier.pass();
    const topics = this.topicNames.map((name) => ({ name }));
    const reply = await this.pair.ask(Metadata, 12, { topics, allowAutoTopicCreation: false });
    for (const { name, topicId, partitions, errorCode } of reply!.topics) {
      const known = this.topic(name!).topicId === topicId ? this.topic(name!) : undefined;
      const endOffsets = partitions.map((_, index) => known?.endOffsets[index] ?? 0);
      if (errorCode) this.topics.delete(name!);
      else this.topics.set(name!, { name: name!, topicId, endOffsets, startOffsets: known?.startOffsets ?? [] });
    }
  }

  #names(...names: string[]) {
    return names.map((name) => this.prefix + name);
  }
}
