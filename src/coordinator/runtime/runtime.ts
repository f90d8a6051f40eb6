import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Machine, RuntimeOptions, Step } from './machine.ts';
import { Shard } from './shard.ts';

/** As Kafka places a group or a transaction: by Java's `String.hashCode`. Tools that read the topic rely on it. */
export function partitionFor(key: string, partitionCount: number): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) | 0;
  return (Math.abs(hash) & 0x7fffffff) % partitionCount;
}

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

  /** Runs a step on the machine that holds `key`. See `Shard.run`. */
  run<Reply>(key: string, step: Step<State, Reply>): Promise<Reply> {
    return this.runOn(partitionFor(key, this.#options.stateLog.partitionCount), step);
  }

  runOnAll<Reply>(step: Step<State, Reply>): Promise<Reply[]> {
    const length = this.#options.stateLog.partitionCount;
    return Promise.all(Array.from({ length }, (_, partition) => this.runOn(partition, step)));
  }

  runOn<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply> {
    if (this.#stoppedBy) return Promise.reject(this.#stoppedBy);
    let shard = this.#shards.get(partition);
    if (!shard || shard.isClosed) {
      shard = new Shard(this.#options, partition, shard);
      this.#shards.set(partition, shard);
    }
    return shard.run(step);
  }

  /** Replies that wait only for their writes still go out. */
  stop(): void {
    this.#stoppedBy ??= new KafkaError(ErrorCode.NOT_COORDINATOR, 'The coordinator is stopping.');
    for (const shard of this.#shards.values()) shard.close(this.#stoppedBy);
    this.#shards.clear();
  }
}
