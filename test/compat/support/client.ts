import { randomBytes } from 'node:crypto';
import type { ExecutionContext } from 'ava';
import kafkajs from 'kafkajs';
import type { Admin, ConsumerConfig, KafkaConfig, Message, Producer, ProducerConfig } from 'kafkajs';
import { eventually } from './eventually.ts';
import { Member, type Received } from './member.ts';
import { target } from './target.ts';

const { Kafka, logLevel, Partitioners } = kafkajs;

export interface JoinOptions extends Partial<ConsumerConfig> {
  fromBeginning?: boolean;
  autoCommit?: boolean;
}

function kafka(config: Partial<KafkaConfig> = {}) {
  return new Kafka({
    clientId: 'compat',
    brokers: target.brokers,
    logLevel: logLevel.NOTHING,
    connectionTimeout: 30_000,
    retry: { initialRetryTime: 50, maxRetryTime: 1000, retries: 20 },
    ...config,
  });
}

/** One test's use of the broker. Its teardown removes the topics and groups that it named, and no others. */
export class Client {
  readonly admin: Admin = kafka().admin();
  /** Reports a retriable error instead of retrying. */
  readonly impatientAdmin: Admin = kafka({ retry: { retries: 0 } }).admin();
  readonly #prefix = `compat-${randomBytes(6).toString('hex')}`;
  readonly #topics: string[] = [];
  readonly #groups: string[] = [];
  readonly #connected: { disconnect(): Promise<void> }[] = [];
  #producer: Promise<Producer> | undefined;

  static async open(t: ExecutionContext): Promise<Client> {
    const client = new Client();
    t.teardown(() => client.#close());
    await Promise.all([client.admin.connect(), client.impatientAdmin.connect()]);
    return client;
  }

  topicName(): string {
    this.#topics.push(`${this.#prefix}-topic-${this.#topics.length}`);
    return this.#topics.at(-1)!;
  }

  groupId(): string {
    this.#groups.push(`${this.#prefix}-group-${this.#groups.length}`);
    return this.#groups.at(-1)!;
  }

  async createTopic(numPartitions = 1, configs: Record<string, string> = {}, topic = this.topicName()) {
    const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
    await this.admin.createTopics({ topics: [{ topic, numPartitions, configEntries }], waitForLeaders: false });
    await this.waitForPartitions(topic, numPartitions);
    return topic;
  }

  async waitForPartitions(topic: string, count: number): Promise<void> {
    await eventually(`${count} partitions of ${topic}`, async () => (await this.ends(topic)).length === count);
  }

  async deleteTopic(topic: string): Promise<void> {
    await this.admin.deleteTopics({ topics: [topic] });
    await eventually(`${topic} to go`, async () => !(await this.admin.listTopics()).includes(topic));
  }

  /** Each partition's next offset. */
  async ends(topic: string): Promise<number[]> {
    return byPartition(await this.admin.fetchTopicOffsets(topic));
  }

  async committed(groupId: string, topic: string): Promise<number[]> {
    const [reply] = await this.admin.fetchOffsets({ groupId, topics: [topic] });
    return byPartition(reply!.partitions);
  }

  async producer(config: ProducerConfig = {}, connection?: Partial<KafkaConfig>): Promise<Producer> {
    const producer = kafka(connection).producer({
      createPartitioner: Partitioners.DefaultPartitioner,
      allowAutoTopicCreation: false,
      ...config,
    });
    this.#connected.push(producer);
    await producer.connect();
    return producer;
  }

  async send(topic: string, messages: Message[], options: { acks?: number; compression?: number } = {}) {
    return (await (this.#producer ??= this.producer())).send({ topic, messages, ...options });
  }

  /** Starts a consumer, by default in a group of its own and from the earliest offset. */
  async join(topics: string | (string | RegExp)[], options: JoinOptions = {}): Promise<Member> {
    const { fromBeginning = true, autoCommit = true, groupId = this.groupId(), ...config } = options;
    const consumer = kafka().consumer({
      groupId,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: 200,
      heartbeatInterval: 200,
      retry: { initialRetryTime: 50, maxRetryTime: 1000, retries: 20 },
      ...config,
    });
    this.#connected.push(consumer);
    const member = new Member(consumer);
    await consumer.connect();
    await consumer.subscribe({ topics: [topics].flat(), fromBeginning });
    await member.run({ autoCommit });
    return member;
  }

  async read(topic: string, count: number, options?: JoinOptions): Promise<Received[]> {
    const member = await this.join(topic, options);
    return member.take(count).finally(() => member.consumer.disconnect());
  }

  async #close(): Promise<void> {
    await Promise.all([...this.#connected, this.admin, this.impatientAdmin].map((each) => each.disconnect()));
    // A fresh client, because kafkajs keeps asking about every topic that it has seen, deleted or not.
    const admin = kafka().admin();
    await admin.connect();
    try {
      const { groups } = await admin.listGroups();
      const ownGroups = groups.map(({ groupId }) => groupId).filter((id) => this.#groups.includes(id));
      if (ownGroups.length > 0) await admin.deleteGroups(ownGroups);
      const topics = (await admin.listTopics()).filter((topic) => this.#topics.includes(topic));
      if (topics.length > 0) await admin.deleteTopics({ topics });
    } finally {
      await admin.disconnect();
    }
  }
}

export function byPartition(offsets: { partition: number; offset: string }[]): number[] {
  return offsets.toSorted((a, b) => a.partition - b.partition).map(({ offset }) => Number(offset));
}
