import { batchProducerId } from '../../protocol/batch.ts';
import { buildMarker, isControl, isTransactional, readMarker } from '../../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import type { Cancel } from '../../system/clock.ts';
import { VarveError } from '../../system/errors.ts';
import type { LoadPace } from './load-pace.ts';
import type { Machine, Producer, RuntimeOptions, Step } from './machine.ts';
import { ShardWriter } from './shard-writer.ts';

/** How far a step's records must have come: see `ShardWriter`. */
export type Progress = 'placed' | 'settled';

export function notCoordinator(): KafkaError {
  return new KafkaError(ErrorCode.NOT_COORDINATOR, 'Another gateway is the coordinator.');
}

export function notAvailable(): KafkaError {
  return new KafkaError(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'The coordinator is not available.');
}

/** One machine, from the load of its partition until a failure, a move or a stop closes it for good. */
export class Shard<Record, State extends Machine<Record>> {
  /** The leader epoch that it was opened under. */
  readonly epoch: number | undefined;
  readonly #options: RuntimeOptions<Record, State>;
  readonly #partition: number;
  readonly #state: State;
  readonly #writer: ShardWriter;
  readonly #timers = new Set<Cancel>();
  /** Rejects each reply that waits for a later step. */
  readonly #waiting = new Set<(error: KafkaError) => void>();
  /** Until the load ends. It never rejects. */
  #loading: Promise<void> | undefined;
  #closedBy: KafkaError | undefined;

  /** Reads the log only once the writes of the shard that it replaces have settled, so that it misses none. */
  constructor(
    options: RuntimeOptions<Record, State>,
    partition: number,
    pace: LoadPace,
    replaced?: Shard<Record, State>,
  ) {
    this.#options = options;
    this.#partition = partition;
    this.epoch = options.stateLog.ledEpoch(partition);
    this.#writer = new ShardWriter(
      (batch, onPlaced) => options.stateLog.append(partition, batch, onPlaced),
      (error) => this.#fail(error, 'write to'),
    );
    this.#state = options.create({
      now: () => options.clock.now(),
      after: (delayMs, action) => this.#after(delayMs, action),
      emit: (records, producer) => this.#emit(records, producer),
      emitMarker: (producer, marker) => {
        const batch = buildMarker(producer, marker, options.clock.now());
        this.#writer.write(batch);
        this.#replayBatch(batch);
      },
    });
    this.#loading = this.#load(pace, replaced && replaced.#writer.settled);
  }

  /** Whether a new shard may take over. */
  get isClosed(): boolean {
    return this.#closedBy !== undefined && this.#loading === undefined;
  }

  /** For estimates only: it may be half loaded, or ahead of the log. */
  get heldState(): State | undefined {
    return this.#closedBy ? undefined : this.#state;
  }

  get placedState(): State | undefined {
    return this.#loading || this.#closedBy || !this.#writer.isPlaced ? undefined : this.#state;
  }

  /** Resolves once all that the reply may show has come that far. Rejects only with a retriable `KafkaError`. */
  async run<Reply>(step: Step<State, Reply>, until: Progress): Promise<Reply> {
    if (this.#loading) await this.#loading;
    let reply = this.#step(step);
    if (reply instanceof Promise) reply = await this.#unlessClosed(reply);
    if (!(await this.#writer[until])) throw this.#closedBy!;
    return reply;
  }

  close(reason: KafkaError): void {
    this.#closedBy ??= reason;
    for (const cancel of this.#timers) cancel();
    for (const reject of this.#waiting) reject(this.#closedBy);
    this.#timers.clear();
    this.#waiting.clear();
  }

  async #load(pace: LoadPace, earlierWrites: Promise<unknown> | undefined): Promise<void> {
    try {
      await earlierWrites;
      for await (const batch of this.#options.stateLog.batches(this.#partition)) {
        for (let pause; (pause = pace.take(batch.length));) await pause;
        if (this.#closedBy) return;
        this.#replayBatch(batch);
      }
      this.#step((state) => state.start());
      this.#options.onLoaded?.(this.#partition);
    } catch (error) {
      this.#fail(error, 'load');
    } finally {
      this.#loading = undefined;
    }
  }

  #replayBatch(batch: Buffer): void {
    if (isControl(batch)) return this.#state.replayMarker?.(batchProducerId(batch), readMarker(batch).commits);
    const producerId = isTransactional(batch) ? batchProducerId(batch) : undefined;
    for (const cursor = new RecordCursor(batch); cursor.next();) {
      const { key, value } = cursor;
      if (!key) throw new Error(`the record at offset ${cursor.offset} has no key`);
      const record = this.#options.format.decode({ key, value });
      if (record !== undefined) this.#state.replay(record, producerId);
    }
  }

  #step<Result>(step: (state: State) => Result): Result {
    if (this.#closedBy) throw this.#closedBy;
    try {
      const result = step(this.#state);
      this.#writer.flush();
      return result;
    } catch (error) {
      // The state may be half changed, so only the log can be trusted.
      this.#writer.spoil();
      throw this.#fail(error, 'run');
    }
  }

  #emit(records: readonly Record[], producer: Producer | undefined): boolean {
    const { format, clock } = this.#options;
    if (!this.#writer.add(records, format, clock.now(), producer)) return false;
    for (const record of records) this.#state.replay(record, producer?.producerId);
    return true;
  }

  #after(delayMs: number, action: () => void): Cancel {
    const cancel = this.#options.clock.after(delayMs, () => {
      this.#timers.delete(cancel);
      try {
        this.#step(action);
      } catch {
        // The step has logged the fault and closed the shard, and a timer has no caller to tell.
      }
    });
    this.#timers.add(cancel);
    return () => {
      this.#timers.delete(cancel);
      cancel();
    };
  }

  #unlessClosed<Reply>(reply: Promise<Reply>): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      void reply.then(resolve, reject).then(() => this.#waiting.delete(reject));
    });
  }

  #fail(error: unknown, doing: 'load' | 'run' | 'write to'): KafkaError {
    if (!this.#closedBy) {
      const isLost = error instanceof KafkaError && error.code === ErrorCode.NOT_LEADER_OR_FOLLOWER;
      if (!isLost) {
        this.#options.logger.error(
          { ...(error instanceof VarveError ? { cause: error.message } : { err: error }), partition: this.#partition },
          `could not ${doing} a coordinator's partition; the next request loads it again`,
        );
      }
      this.close(isLost ? notCoordinator() : notAvailable());
      this.#options.onFailed?.(this.#partition);
    }
    return this.#closedBy!;
  }
}
