import kafkajs from 'kafkajs';
import type { Admin, ConfigEntries, ConsumerConfig, GroupDescription, Message } from 'kafkajs';
import type { Producer, ProducerConfig, RecordMetadata } from 'kafkajs';
import { eventually } from './eventually.ts';
import { Member, type Received } from './member.ts';
import type { Names } from './names.ts';
import { Connections, PATIENT, type ConnectionOptions, type Target } from './target.ts';

const { Partitioners } = kafkajs;

export interface JoinOptions extends Partial<ConsumerConfig> {
  fromBeginning?: boolean;
  autoCommit?: boolean;
}

/** One case's use of the broker. Once `signal` is aborted, every wait fails. */
export class Client {
  readonly admin: Admin;
  /** Reports a retriable error instead of retrying. */
  readonly impatientAdmin: Admin;
  readonly connections: Connections;
  readonly #target: Target;
  readonly #names: Names;
  readonly #signal: AbortSignal;
  readonly #connected: { disconnect(): Promise<void> }[] = [];
  #producer: Promise<Producer> | undefined;

  constructor(target: Target, names: Names, signal: AbortSignal) {
    this.#target = target;
    this.#names = names;
    this.#signal = signal;
    this.connections = new Connections(target);
    this.admin = this.connections.kafka().admin();
    this.impatientAdmin = this.connections.kafka({ retry: { retries: 0 } }).admin();
  }

  async connect(): Promise<void> {
    await Promise.all([this.admin.connect(), this.impatientAdmin.connect()]);
  }

  /** Members leave their groups, which could not be deleted otherwise. */
  async disconnect(): Promise<void> {
    await Promise.allSettled([...this.#connected, this.admin, this.impatientAdmin].map((each) => each.disconnect()));
  }

  topicName(): string {
    return this.#names.draw('topic');
  }

  groupId(): string {
    return this.#names.draw('group');
  }

  until<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<T>> {
    return eventually(what, probe, this.#signal);
  }

  async evict(topic: string): Promise<void> {
    this.#signal.throwIfAborted();
    await this.#target.evict!(topic);
  }

  async describeConfigs(type: number, name: string, configNames?: string[]): Promise<Record<string, ConfigEntries>> {
    const request = { resources: [{ type, name, configNames }], includeSynonyms: true };
    const { resources } = await this.admin.describeConfigs(request);
    return Object.fromEntries(resources[0]!.configEntries.map((entry) => [entry.configName, entry]));
  }

  async describeGroup(groupId: string): Promise<GroupDescription> {
    return (await this.admin.describeGroups([groupId])).groups[0]!;
  }

  async listsGroup(groupId: string): Promise<boolean> {
    return (await this.admin.listGroups()).groups.some((group) => group.groupId === groupId);
  }

  async createTopic(
    numPartitions = 1,
    configs: Record<string, string> = {},
    topic = this.topicName(),
  ): Promise<string> {
    const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
    await this.admin.createTopics({ topics: [{ topic, numPartitions, configEntries }], waitForLeaders: false });
    await this.waitForPartitions(topic, numPartitions);
    return topic;
  }

  async waitForPartitions(topic: string, count: number): Promise<void> {
    await this.until(`${count} partitions of ${topic}`, async () => (await this.ends(topic)).length === count);
  }

  async deleteTopic(topic: string): Promise<void> {
    await this.admin.deleteTopics({ topics: [topic] });
    await this.until(`${topic} to go`, async () => !(await this.admin.listTopics()).includes(topic));
  }

  /** Each partition's next offset. */
  async ends(topic: string): Promise<number[]> {
    return byPartition(await this.admin.fetchTopicOffsets(topic));
  }

  async committed(groupId: string, topic: string): Promise<number[]> {
    const [reply] = await this.admin.fetchOffsets({ groupId, topics: [topic] });
    return byPartition(reply!.partitions);
  }

  async producer(config: ProducerConfig = {}, connection?: ConnectionOptions): Promise<Producer> {
    const producer = this.connections.kafka(connection).producer({
      createPartitioner: Partitioners.DefaultPartitioner,
      allowAutoTopicCreation: false,
      ...config,
    });
    this.#connected.push(producer);
    await producer.connect();
    return producer;
  }

  async send(
    topic: string,
    messages: Message[],
    options: { acks?: number; compression?: number } = {},
  ): Promise<RecordMetadata[]> {
    return (await (this.#producer ??= this.producer())).send({ topic, messages, ...options });
  }

  /** Starts a consumer, by default in a group of its own and from the earliest offset. */
  async join(topics: string | (string | RegExp)[], options: JoinOptions = {}): Promise<Member> {
    this.#signal.throwIfAborted();
    const { fromBeginning = true, autoCommit = true, groupId = this.groupId(), ...config } = options;
    const consumer = this.connections.kafka().consumer({
      groupId,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: 200,
      heartbeatInterval: 200,
      retry: PATIENT,
      ...config,
    });
    this.#connected.push(consumer);
    const member = new Member(consumer, this.#signal);
    await consumer.connect();
    await consumer.subscribe({ topics: [topics].flat(), fromBeginning });
    await member.run({ autoCommit });
    return member;
  }

  async read(topic: string, count: number, options?: JoinOptions): Promise<Received[]> {
    const member = await this.join(topic, options);
    return member.take(count).finally(() => member.consumer.disconnect());
  }
}

export function byPartition(offsets: { partition: number; offset: string }[]): number[] {
  return offsets.toSorted((a, b) => a.partition - b.partition).map(({ offset }) => Number(offset));
}
