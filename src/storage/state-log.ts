import pLimit from 'p-limit';
import { ErrorCode, KafkaError, refusal } from '../protocol/errors.ts';
import { messageOf } from '../system/errors.ts';
import type { Log } from './log.ts';
import { isShared } from './placement.ts';
import type { Topic, Topics, TopicSpec } from './topics.ts';

/** A coordinator's view of an internal topic. */
export interface StateLog {
  readonly partitionCount: number;
  /** Whether other gateways may lead some of its partitions. */
  readonly isShared: boolean;
  /** Creates the topic if it is absent. */
  ensure(): Promise<void>;
  /** The epoch under which this gateway leads a partition. Undefined if it does not, or has not met the topic yet. */
  ledEpoch(partition: number): number | undefined;
  /** Looks the topic up if need be, so that `ledEpoch` knows it. Returns whether it exists. */
  exists(): Promise<boolean>;
  /** See `Placement.settle`. */
  settle(): Promise<void>;
  /** Calls `listener` in the tick in which `ledEpoch` changes through a move. */
  onMoved(listener: () => void): void;
  /** Every batch from the start, once all earlier appends are durable or have failed. */
  batches(partition: number): AsyncIterable<Buffer>;
  /**
   * Resolves when durable. The order of calls is the order in the log, and a failure fails the calls behind it
   * for that partition. NOT_LEADER_OR_FOLLOWER says that the partition has been lost since the call, or before.
   * `onPlaced` is called, perhaps at once, when nothing appended later to any topic can be durable without the batch.
   */
  append(partition: number, batch: Buffer, onPlaced?: () => void): Promise<void>;
}

export class InternalTopicLog implements StateLog {
  readonly partitionCount: number;
  readonly isShared: boolean;
  readonly #spec: TopicSpec;
  readonly #topics: Topics;
  readonly #log: Log;
  readonly #inOrder = pLimit(1);
  readonly #failureCounts: number[];
  #queuedCount = 0;
  /** Held here, so that it never leaves memory. */
  #met: Topic | undefined;

  constructor(spec: TopicSpec, { topics, log }: { topics: Topics; log: Log }) {
    this.partitionCount = spec.partitionCount;
    this.isShared = isShared(log.placement);
    this.#failureCounts = new Array<number>(spec.partitionCount).fill(0);
    this.#spec = spec;
    this.#topics = topics;
    this.#log = log;
  }

  async ensure(): Promise<void> {
    if (!this.isShared || !this.#met) this.#met = await this.#topic();
  }

  ledEpoch(index: number): number | undefined {
    if (!this.isShared) return 0;
    const { placement } = this.#log;
    const topic = (this.#met ??= this.#topics.cached(this.#spec.name));
    return topic && placement.leads(topic, index) ? placement.leaderOf(topic, index).epoch : undefined;
  }

  async exists(): Promise<boolean> {
    const topic = this.#met ?? (await this.#topics.byName(this.#spec.name));
    this.#met ??= topic;
    return topic !== undefined;
  }

  settle(): Promise<void> {
    return this.#log.placement.settle();
  }

  onMoved(listener: () => void): void {
    this.#log.placement.onChanged(listener);
  }

  async *batches(index: number): AsyncGenerator<Buffer> {
    await this.#inOrder(() => {});
    await this.#log.appender.synced();
    const topic = await this.#topics.byName(this.#spec.name);
    if (!topic) return;
    const partition = await this.#log.partitions.get(topic, index);
    if (!partition) throw new KafkaError(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    yield* this.#log.batches(partition, partition.startOffset);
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
    const failuresBefore = this.#failureCounts[index];
    const epoch = this.ledEpoch(index);
    this.#queuedCount++;
    return this.#inOrder(async () => {
      // Checked here too, so that the other partitions' writes do not wait for the hand-over behind this one.
      const isLost = epoch === undefined || epoch !== this.ledEpoch(index);
      // A later batch was built on the state that the failed one would have made.
      if (!isLost && this.#failureCounts[index] !== failuresBefore) throw new Error('An earlier write failed.');
      try {
        if (isLost) throw new KafkaError(ErrorCode.NOT_LEADER_OR_FOLLOWER);
        await this.#log.append(await this.#topic(), index, batch, () =>
          epoch === this.ledEpoch(index) ? ErrorCode.NONE : ErrorCode.NOT_LEADER_OR_FOLLOWER,
        );
      } catch (error) {
        this.#failureCounts[index]!++;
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
