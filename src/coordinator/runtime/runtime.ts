import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Machine, RuntimeOptions, Step } from './machine.ts';
import { Shard, type Progress } from './shard.ts';

/** As Kafka places a group or a transaction: by Java's `String.hashCode`. Tools that read the topic rely on it. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return (Math.abs(hash) & 0x7fffffff) % partitionCount;
}

/** What a part of a coordinator may do with the runtime. */
export type Shards<State> = Pick<Runtime<unknown, Machine<unknown>>, 'activePartitions' | 'partitionOf'> & {
  run<Reply>(key: string, step: Step<State, Reply>): Promise<Reply>;
  runOn<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply>;
  runAhead<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply>;
};

/** Runs a machine for each partition of an internal topic, loading it on first use and again after a failure. */
export class Runtime<Record, State extends Machine<Record>> {
  readonly #options: RuntimeOptions<Record, State>;
  readonly #shards = new Map<number, Shard<Record, State>>();
  #stoppedBy: KafkaError | undefined;

  constructor(options: RuntimeOptions<Record, State>) {
    this.#options = options;
  }

  /** The partitions that are loaded or loading. */
  get activePartitions(): number[] {
    return [...this.#shards].filter(([, shard]) => !shard.isClosed).map(([partition]) => partition);
  }

  /** Creates the topic if need be. */
  async prepare(): Promise<void> {
    await this.#options.stateLog.ensure().catch((error: unknown) => {
      this.#options.logger.error({ err: error }, "could not create a coordinator's topic");
      throw new KafkaError(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'The coordinator is not available.');
    });
  }

  partitionOf(key: string): number {
    return partitionFor(key, this.#options.stateLog.partitionCount);
  }

  /** The machine that holds `key`, to be read at once, if it is loaded and all its records are in the journal. */
  peek(key: string): State | undefined {
    return this.#shards.get(this.partitionOf(key))?.placedState;
  }

  /** Runs a step on the machine that holds `key`. See `Shard.run`. */
  run<Reply>(key: string, step: Step<State, Reply>): Promise<Reply> {
    return this.runOn(this.partitionOf(key), step);
  }

  runOnAll<Reply>(step: Step<State, Reply>): Promise<Reply[]> {
    const length = this.#options.stateLog.partitionCount;
    return Promise.all(Array.from({ length }, (_, partition) => this.runOn(partition, step)));
  }

  runOn<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply> {
    return this.#run(partition, step, 'settled');
  }

  /**
   * Resolves as soon as the records have their place in the journal. Whatever is appended after that is durable only
   * if they are, so a chain of writes needs just one sync. The result is not for a client's eyes until then.
   */
  runAhead<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply> {
    return this.#run(partition, step, 'placed');
  }

  /** Replies that wait only for their writes still go out. */
  stop(): void {
    this.#stoppedBy ??= new KafkaError(ErrorCode.NOT_COORDINATOR, 'The coordinator is stopping.');
    for (const shard of this.#shards.values()) shard.close(this.#stoppedBy);
    this.#shards.clear();
  }

  #run<Reply>(partition: number, step: Step<State, Reply>, until: Progress): Promise<Reply> {
    if (this.#stoppedBy) return Promise.reject(this.#stoppedBy);
    let shard = this.#shards.get(partition);
    if (!shard || shard.isClosed) {
      shard = new Shard(this.#options, partition, shard);
      this.#shards.set(partition, shard);
    }
    return shard.run(step, until);
  }
}
