import type { AbortedRange, PartitionId, ProducerRow, RecentBatch } from '../catalog/rows.ts';
import { batchBaseOffset, BatchField, batchMaxTimestamp, batchProducerId, batchSize } from '../protocol/batch.ts';
import { isControl, isTransactional, readMarker } from '../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';

/** As in Kafka: a producer has at most five batches in flight, and by default is forgotten after a silent day. */
const REMEMBERED_BATCHES = 5;
export const PRODUCER_EXPIRY_MS = 24 * 60 * 60 * 1000;

/** Sequences wrap from the highest 32-bit integer to 0. */
function advance(sequence: number, count: number): number {
  return (sequence + count) & 0x7fffffff;
}

/** The last sequence that the producer wrote in its epoch, or -1. */
export function lastSequenceOf({ batches }: ProducerRow): number {
  return batches.findLast(([first]) => first >= 0)?.[1] ?? -1;
}

/** A batch without a sequence, such as a marker, is remembered only while it is the last, for its time. */
function remember({ batches }: ProducerRow, bytes: Buffer, at: number): void {
  if (batches.at(-1)?.[0] === -1) batches.pop();
  const first = Math.max(bytes.readInt32BE(at + BatchField.baseSequence), -1);
  const last = first < 0 ? -1 : advance(first, bytes.readInt32BE(at + BatchField.lastOffsetDelta));
  const count = batches.push([first, last, batchBaseOffset(bytes, at), batchMaxTimestamp(bytes, at)]);
  if (first >= 0 && count > REMEMBERED_BATCHES) batches.shift();
}

/** The idempotent and transactional producers of one partition. */
export class ProducerState {
  readonly #id: PartitionId;
  readonly #producers: Map<number, ProducerRow>;
  readonly #changed = new Set<ProducerRow>();
  /** From the first offset of each transaction that consumers must still wait for, to that of its marker. In order. */
  readonly #unsettled: Map<number, number>;
  /** The first offsets of those that have a marker, in the order of their markers. */
  readonly #ending: number[] = [];

  constructor(id: PartitionId, rows: ProducerRow[]) {
    this.#id = id;
    this.#producers = new Map(rows.map((row) => [row.producerId, row]));
    const starts = rows.map((row) => row.transactionStart).filter((start) => start >= 0);
    this.#unsettled = new Map(starts.sort((a, b) => a - b).map((start) => [start, Infinity]));
  }

  get all(): ReadonlyMap<number, Readonly<ProducerRow>> {
    return this.#producers;
  }

  /** The first offset of the oldest transaction that has no marker below `offset`, or else `offset`. */
  stableBelow(offset: number): number {
    for (const [start, marker] of this.#unsettled) if (marker >= offset) return Math.min(start, offset);
    return offset;
  }

  /** Forgets the transactions whose markers are durable. */
  settle(durableOffset: number): void {
    const ending = this.#ending;
    while (ending.length > 0 && this.#unsettled.get(ending[0]!)! < durableOffset)
      this.#unsettled.delete(ending.shift()!);
  }

  /** Returns the original if the batch is a retry, and throws if it is out of turn. */
  check(batch: Buffer): RecentBatch | undefined {
    const producer = this.#producers.get(batchProducerId(batch));
    if (!producer) return undefined;
    const { producerId, batches } = producer;
    const epoch = batch.readInt16BE(BatchField.producerEpoch);
    if (epoch < producer.epoch) {
      const message = `Producer ${producerId} has epoch ${producer.epoch}, which is newer than ${epoch}.`;
      throw new KafkaError(ErrorCode.INVALID_PRODUCER_EPOCH, message);
    }
    const first = batch.readInt32BE(BatchField.baseSequence);
    // Markers, and what a coordinator writes for a producer, have no sequence.
    if (first < 0) return undefined;
    const expected = epoch > producer.epoch ? 0 : advance(lastSequenceOf(producer), 1);
    if (first !== expected) {
      const last = advance(first, batch.readInt32BE(BatchField.lastOffsetDelta));
      const original = epoch === producer.epoch && batches.find(([a, b]) => a === first && b === last);
      if (original) return original;
      const message = `Producer ${producerId} sent sequence ${first}, and ${expected} is next.`;
      throw new KafkaError(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
    }
    if (producer.transactionStart < 0 || isTransactional(batch)) return undefined;
    throw new KafkaError(ErrorCode.INVALID_TXN_STATE, `Producer ${producerId} has a transaction open here.`);
  }

  /** Takes in a batch that is in the log, at append and in recovery. Returns the range that it aborts, if any. */
  apply(bytes: Buffer, at: number, nowMs: number): AbortedRange | undefined {
    const producer = this.#producer(batchProducerId(bytes, at));
    const epoch = bytes.readInt16BE(at + BatchField.producerEpoch);
    const offset = batchBaseOffset(bytes, at);
    if (producer.epoch !== epoch) producer.batches = [];
    producer.epoch = epoch;
    producer.writtenAtMs = nowMs;
    remember(producer, bytes, at);
    this.#changed.add(producer);
    if (isControl(bytes, at)) return this.#end(producer, bytes.subarray(at, at + batchSize(bytes, at)));
    if (producer.transactionStart < 0 && isTransactional(bytes, at)) {
      this.#unsettled.set((producer.transactionStart = offset), Infinity);
    }
    return undefined;
  }

  /** Copies of the producers that wrote since the last call. */
  takeChanged(): ProducerRow[] {
    const rows = Array.from(this.#changed, (producer) => ({ ...producer, batches: [...producer.batches] }));
    this.#changed.clear();
    return rows;
  }

  expire(silentSinceMs: number): void {
    for (const [id, { writtenAtMs, transactionStart }] of this.#producers) {
      if (writtenAtMs < silentSinceMs && transactionStart < 0) this.#producers.delete(id);
    }
  }

  #producer(producerId: number): ProducerRow {
    let producer = this.#producers.get(producerId);
    if (!producer) {
      const unset = { epoch: -1, writtenAtMs: 0, transactionStart: -1, coordinatorEpoch: -1 };
      this.#producers.set(producerId, (producer = { ...this.#id, producerId, ...unset, batches: [] }));
    }
    return producer;
  }

  #end(producer: ProducerRow, batch: Buffer): AbortedRange | undefined {
    const { commits, coordinatorEpoch } = readMarker(batch);
    const { producerId, transactionStart: firstOffset } = producer;
    producer.coordinatorEpoch = coordinatorEpoch;
    producer.transactionStart = -1;
    if (firstOffset < 0) return undefined;
    const markerOffset = batchBaseOffset(batch);
    this.#unsettled.set(firstOffset, markerOffset);
    this.#ending.push(firstOffset);
    if (commits) return undefined;
    return { ...this.#id, producerId, firstOffset, markerOffset, stableOffset: this.stableBelow(markerOffset + 1) };
  }
}
