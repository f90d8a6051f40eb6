import pLimit from 'p-limit';
import { ErrorCode, KafkaError, refusal } from '../protocol/errors.ts';
import { messageOf } from '../system/errors.ts';
import type { Log } from './log.ts';
import type { Topic, Topics, TopicSpec } from './topics.ts';

/** A coordinator's view of an internal topic. */
export interface StateLog {
  readonly partitionCount: number;
  /** Creates the topic if it is absent. */
  ensure(): Promise<void>;
  /** Every batch from the start, once all earlier appends are durable or have failed. */
  batches(partition: number): AsyncIterable<Buffer>;
  /**
   * Resolves when durable. The order of calls is the order in the log, and a failure fails the calls behind it.
   * `onPlaced` is called, perhaps at once, when nothing appended later to any topic can be durable without the batch.
   */
  append(partition: number, batch: Buffer, onPlaced?: () => void): Promise<void>;
}

export class InternalTopicLog implements StateLog {
  readonly partitionCount: number;
  readonly #spec: TopicSpec;
  readonly #topics: Topics;
  readonly #log: Log;
  readonly #inOrder = pLimit(1);
  #queuedCount = 0;
  #failureCount = 0;

  constructor(spec: TopicSpec, { topics, log }: { topics: Topics; log: Log }) {
    this.partitionCount = spec.partitionCount;
    this.#spec = spec;
    this.#topics = topics;
    this.#log = log;
  }

  async ensure(): Promise<void> {
    await this.#topic();
  }

  async *batches(index: number): AsyncGenerator<Buffer> {
    await this.#inOrder(() => {});
    await this.#log.appender.synced();
    const topic = await this.#topics.byName(this.#spec.name);
    const partition = topic && (await this.#log.partitions.get(topic, index));
    if (partition) yield* this.#log.batches(partition, partition.startOffset);
  }

  async append(index: number, batch: Buffer, onPlaced?: () => void): Promise<void> {
    try {
      if (!this.#appendNow(index, batch)) await this.#appendInTurn(index, batch);
      onPlaced?.();
      await this.#log.appender.synced();
    } catch (error) {
      throw error instanceof KafkaError ? error : new KafkaError(ErrorCode.KAFKA_STORAGE_ERROR, messageOf(error));
    }
  }

  #appendNow(index: number, batch: Buffer): boolean {
    const topic = this.#queuedCount === 0 ? this.#topics.cached(this.#spec.name) : undefined;
    const partition = topic && this.#log.partitions.loaded(topic, index);
    try {
      return partition !== undefined && this.#log.appender.append(partition, batch) !== undefined;
    } catch {
      // It fails again in the queue, where it takes the calls behind it along.
      return false;
    }
  }

  #appendInTurn(index: number, batch: Buffer): Promise<void> {
    const failuresBefore = this.#failureCount;
    this.#queuedCount++;
    return this.#inOrder(async () => {
      // A later batch was built on the state that the failed one would have made.
      if (this.#failureCount !== failuresBefore) throw new Error('An earlier write failed.');
      try {
        await this.#log.append(await this.#topic(), index, batch);
      } catch (error) {
        this.#failureCount++;
        throw error;
      }
    }).finally(() => this.#queuedCount--);
  }

  async #topic(): Promise<Topic> {
    const topic = await this.#topics.byName(this.#spec.name);
    if (topic) return topic;
    return this.#topics.create(this.#spec).catch((error) => {
      if (refusal(error).code !== ErrorCode.TOPIC_ALREADY_EXISTS) throw error;
      return this.#topic();
    });
  }
}
