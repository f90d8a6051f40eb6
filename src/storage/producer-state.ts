import type { PartitionId, ProducerRow, RecentBatch } from '../catalog/rows.ts';
import { batchBaseOffset, BatchField, batchMaxTimestamp, batchProducerId } from '../protocol/batch.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';

/** As in Kafka: a producer has at most five batches in flight, and is forgotten after a silent day. */
const REMEMBERED_BATCHES = 5;
export const PRODUCER_EXPIRY_MS = 24 * 60 * 60 * 1000;

/** Sequences wrap from the highest 32-bit integer to 0. */
function advance(sequence: number, count: number): number {
  return (sequence + count) & 0x7fffffff;
}

/** The idempotent producers of one partition. */
export class ProducerState {
  readonly #id: PartitionId;
  readonly #producers: Map<number, ProducerRow>;
  readonly #changed = new Set<ProducerRow>();

  constructor(id: PartitionId, rows: ProducerRow[]) {
    this.#id = id;
    this.#producers = new Map(rows.map((row) => [row.producerId, row]));
  }

  /** Returns the original if the batch is a retry, and throws if it is out of turn. */
  check(batch: Buffer): RecentBatch | undefined {
    const producer = this.#producers.get(batchProducerId(batch));
    if (!producer) return undefined;
    const epoch = batch.readInt16BE(BatchField.producerEpoch);
    if (epoch < producer.epoch) {
      const message = `Producer ${producer.producerId} has epoch ${producer.epoch}, which is newer than ${epoch}.`;
      throw new KafkaError(ErrorCode.INVALID_PRODUCER_EPOCH, message);
    }
    const first = batch.readInt32BE(BatchField.baseSequence);
    const expected = epoch > producer.epoch ? 0 : advance(producer.batches.at(-1)![1], 1);
    if (first === expected) return undefined;
    const last = advance(first, batch.readInt32BE(BatchField.lastOffsetDelta));
    const original = epoch === producer.epoch && producer.batches.find(([a, b]) => a === first && b === last);
    if (original) return original;
    const message = `Producer ${producer.producerId} sent sequence ${first}, and ${expected} is next.`;
    throw new KafkaError(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
  }

  /** Takes in a batch that is in the log, at append and in recovery. */
  apply(bytes: Buffer, at: number, nowMs: number): void {
    const producerId = batchProducerId(bytes, at);
    const epoch = bytes.readInt16BE(at + BatchField.producerEpoch);
    let producer = this.#producers.get(producerId);
    if (!producer) {
      producer = { ...this.#id, producerId, epoch, writtenAtMs: nowMs, batches: [] };
      this.#producers.set(producerId, producer);
    }
    if (producer.epoch !== epoch) producer.batches = [];
    producer.epoch = epoch;
    producer.writtenAtMs = nowMs;
    const first = bytes.readInt32BE(at + BatchField.baseSequence);
    const last = advance(first, bytes.readInt32BE(at + BatchField.lastOffsetDelta));
    const count = producer.batches.push([first, last, batchBaseOffset(bytes, at), batchMaxTimestamp(bytes, at)]);
    if (count > REMEMBERED_BATCHES) producer.batches.shift();
    this.#changed.add(producer);
  }

  /** Copies of the producers that wrote since the last call. */
  takeChanged(): ProducerRow[] {
    const rows = Array.from(this.#changed, (producer) => ({ ...producer, batches: [...producer.batches] }));
    this.#changed.clear();
    return rows;
  }

  expire(nowMs: number): void {
    for (const [id, { writtenAtMs }] of this.#producers) {
      if (writtenAtMs < nowMs - PRODUCER_EXPIRY_MS) this.#producers.delete(id);
    }
  }
}
