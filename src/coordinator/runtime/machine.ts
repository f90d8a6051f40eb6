import type { Logger } from 'pino';
import type { Marker } from '../../protocol/control-batch.ts';
import type { StateLog } from '../../storage/state-log.ts';
import type { Clock } from '../../system/clock.ts';

export interface Producer {
  producerId: number;
  producerEpoch: number;
}

/**
 * A coordinator's state for one partition of its internal topic. It does no I/O. It runs in steps, one for each
 * request or timer, and is thrown away and built again from the log when a write fails.
 */
export interface Machine<Record> {
  /** The only way that durable state changes, both when a record is emitted and when it is read back. */
  replay(record: Record, producerId?: number): void;
  /** Ends the transaction that holds the records which were replayed with this producer id. */
  replayMarker?(producerId: number, commits: boolean): void;
  /** The first step, after the log has been replayed. */
  start(): void;
}

/** A machine's whole world. A timer's action is a step, and never runs once the machine is thrown away. */
export interface Context<Record> extends Clock {
  /**
   * Replays the records and adds them to the step's batch, to be stored all or none. If they are too large for one
   * batch, it does neither and returns false. A step that emits more than a batch holds is split between calls.
   * With a producer, they form a batch of their own in its transaction.
   */
  emit(records: readonly Record[], producer?: Producer): boolean;
  emitMarker(producer: Producer, marker: Marker): void;
}

export interface EncodedRecord {
  key: Buffer;
  /** Null deletes the key. */
  value: Buffer | null;
}

export interface RecordFormat<Record> {
  encode(record: Record): EncodedRecord;
  /** A quicker way for some records, into memory that the next call may change. */
  encodeBriefly?(record: Record): EncodedRecord | undefined;
  /** Undefined for a type of record that this release does not know. */
  decode(encoded: EncodedRecord): Record | undefined;
}

/** A request. A reply that waits for a later step, as a join does, is a promise that the later step resolves. */
export type Step<State, Reply> = (state: State) => Reply | Promise<Reply>;

export interface RuntimeOptions<Record, State extends Machine<Record>> {
  stateLog: StateLog;
  clock: Clock;
  logger: Logger;
  format: RecordFormat<Record>;
  create(context: Context<Record>): State;
  /** Called with the partition each time that one has been loaded. */
  onLoaded?(partition: number): void;
  /** Called when a failure has closed a partition's machine. Only the next request loads it again. */
  onFailed?(partition: number): void;
  /** Called in the tick in which a move has closed a partition's machine. */
  onLost?(partition: number): void;
}
