import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { partitionFor } from '../../protocol/partition-for.ts';
import { isFailure } from '../../system/errors.ts';
import { LoadPace } from './load-pace.ts';
import type { Machine, RuntimeOptions, Step } from './machine.ts';
import { notAvailable, notCoordinator, Shard, type Progress } from './shard.ts';

/** What a part of a coordinator may do with the runtime. */
export type Shards<State> = Pick<Runtime<unknown, Machine<unknown>>, 'activePartitions' | 'partitionOf'> & {
  run<Reply>(key: string, step: Step<State, Reply>): Promise<Reply>;
  runOn<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply>;
  runAhead<Reply>(partition: number, step: Step<State, Reply>): Promise<Reply>;
};

/**
 * Runs a machine for each partition of an internal topic that this gateway leads, loading it on first use and again
 * after a failure. Any other partition gives NOT_COORDINATOR.
 */
export class Runtime<Record, State extends Machine<Record>> {
  readonly #options: RuntimeOptions<Record, State>;
  readonly #shards = new Map<number, Shard<Record, State>>();
  readonly #loadPace = new LoadPace();
  #stoppedBy: KafkaError | undefined;
  #keepsLoaded = false;

  constructor(options: RuntimeOptions<Record, State>) {
    this.#options = options;
    options.stateLog.onMoved(() => this.#followMoves());
  }

  /** The partitions that are loaded or loading. */
  get activePartitions(): number[] {
    return [...this.#shards].filter(([, shard]) => !shard.isClosed).map(([partition]) => partition);
  }

  /** See `Shard.heldState`. */
  get heldStates(): State[] {
    return [...this.#shards.values()].flatMap((shard) => shard.heldState ?? []);
  }

  /** Creates the topic if need be. */
  async prepare(): Promise<void> {
    await this.#options.stateLog.ensure().catch((error: unknown) => this.#lackTopic(error));
  }

  /** Loads the led partitions in the background, now and whenever one is gained, for the sake of their timers. */
  async keepLoaded(): Promise<void> {
    this.#keepsLoaded = true;
    if (!(await this.#options.stateLog.exists())) return;
    // A failure has been logged, and `onFailed` told.
    for (const partition of this.#ledPartitions()) this.runOn(partition, () => {}).catch(() => {});
  }

  /** Whether this gateway is the partition's coordinator, as far as it knows. */
  leads(partition: number): boolean {
    return this.#options.stateLog.ledEpoch(partition) !== undefined;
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

  /** Runs a step on each led partition. One that leaves meanwhile is left out. */
  async runOnAll<Reply>(step: Step<State, Reply>): Promise<Reply[]> {
    const { stateLog } = this.#options;
    if (stateLog.isShared) {
      await Promise.all([stateLog.exists().catch((error: unknown) => this.#lackTopic(error)), stateLog.settle()]);
    }
    const replies = this.#ledPartitions().map((partition) =>
      this.runOn(partition, step).then(
        (reply) => [reply],
        (error: unknown) => {
          if (this.leads(partition)) throw error;
          return [];
        },
      ),
    );
    return (await Promise.all(replies)).flat();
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

  #run<Reply>(partition: number, step: Step<State, Reply>, until: Progress, isSettled = false): Promise<Reply> {
    if (this.#stoppedBy) return Promise.reject(this.#stoppedBy);
    let shard = this.#shards.get(partition);
    if (!shard || shard.isClosed) {
      if (!this.leads(partition)) {
        if (isSettled) return Promise.reject(notCoordinator());
        return this.#settle(partition).then(() => this.#run(partition, step, until, true));
      }
      shard = new Shard(this.#options, partition, this.#loadPace, shard);
      this.#shards.set(partition, shard);
    }
    return shard.run(step, until);
  }

  async #settle(partition: number): Promise<void> {
    await this.prepare();
    if (!this.leads(partition)) await this.#options.stateLog.settle();
  }

  #ledPartitions(): number[] {
    return [...Array(this.#options.stateLog.partitionCount).keys()].filter((partition) => this.leads(partition));
  }

  #followMoves(): void {
    for (const [partition, shard] of this.#shards) {
      if (shard.epoch === this.#options.stateLog.ledEpoch(partition)) continue;
      // Its writes need not be awaited by the next shard, since `batches` does that.
      this.#shards.delete(partition);
      shard.close(notCoordinator());
      this.#options.onLost?.(partition);
    }
    // A catalog that is away changes the placement again when it is back.
    if (this.#keepsLoaded && !this.#stoppedBy) this.keepLoaded().catch(() => {});
  }

  #lackTopic(error: unknown): never {
    const isExplained = this.#options.stateLog.isShared && isFailure(error, 'unavailable');
    if (!isExplained) this.#options.logger.error({ err: error }, "could not create a coordinator's topic");
    throw notAvailable();
  }
}
