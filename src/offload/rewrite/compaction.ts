// One pass of compaction over one partition. It does no I/O.
import type { AbortedRange } from '../../catalog/rows.ts';
import {
  Attribute,
  batchAttributes,
  batchBaseOffset,
  batchEndOffset,
  BatchField,
  batchProducerId,
} from '../../protocol/batch.ts';
import { Compression, splitBatches, updateBatchCrc } from '../../protocol/batch.ts';
import { withRecords } from '../../protocol/build-batch.ts';
import { isControl, isTransactional } from '../../protocol/control-batch.ts';
import { writeInt64 } from '../../protocol/int64.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { KeyMap } from './key-map.ts';

export interface PassSettings {
  /** Where the records start that no pass has seen. */
  dirtyOffset: number;
  maxKeys: number;
  /** Tombstones and spent markers below this have been kept for long enough. */
  expiredBelow: number;
}

/** Tells, for batches in rising order, whether they belong to an aborted transaction. */
function abortedTest(ranges: AbortedRange[]): (batch: Buffer) => boolean {
  const byProducer = new Map<number, AbortedRange[]>();
  for (const range of ranges.toReversed()) {
    if (!byProducer.get(range.producerId)?.push(range)) byProducer.set(range.producerId, [range]);
  }
  return (batch) => {
    const own = isTransactional(batch) ? byProducer.get(batchProducerId(batch)) : undefined;
    const offset = batchBaseOffset(batch);
    while (own?.length && own.at(-1)!.markerOffset < offset) own.pop();
    return own?.length ? own.at(-1)!.firstOffset <= offset : false;
  };
}

/** The header keeps its base offset, last offset delta and sequence, so that a consumer steps over what is gone. */
function keepOnly(batch: Buffer, records: Buffer[], maxTimestamp: number): Buffer {
  const codec = records.length > 0 ? batchAttributes(batch) & Attribute.compression : Compression.none;
  const kept = withRecords(batch, Buffer.concat(records), codec as Compression);
  kept.writeInt32BE(records.length, BatchField.recordCount);
  writeInt64(kept, maxTimestamp, BatchField.maxTimestamp);
  updateBatchCrc(kept);
  return kept;
}

/** What a batch holds from `offset` on. It ends after that offset. */
export function withoutFront(batch: Buffer, offset: number): Buffer {
  const records: Buffer[] = [];
  let maxTimestamp = -1;
  for (const record = new RecordCursor(batch); record.next();) {
    if (record.offset < offset) continue;
    records.push(record.encoded);
    maxTimestamp = Math.max(maxTimestamp, record.timestamp);
  }
  return keepOnly(batch, records, maxTimestamp);
}

export class Compaction {
  /** Whether it has kept a tombstone or a marker that a later pass may drop. */
  keptExpirable = false;
  readonly #settings: PassSettings;
  readonly #keys: KeyMap;
  /** The producers that have had data since their last marker, and whether any of it is kept. */
  #inTransaction = new Map<number, boolean>();
  #beforeTrial = this.#inTransaction;

  constructor(settings: PassSettings) {
    this.#settings = settings;
    this.#keys = new KeyMap(settings.maxKeys, settings.dirtyOffset);
  }

  /** Learns the keys of the dirty records. Returns the offset at which its memory ran out, if it did. */
  learn(bytes: Buffer, aborted: AbortedRange[]): number | undefined {
    const isAborted = abortedTest(aborted);
    for (const batch of splitBatches(bytes)) {
      if (isControl(batch) || isAborted(batch)) continue;
      for (const record = new RecordCursor(batch); record.next();) {
        const { key, offset } = record;
        if (key && offset >= this.#settings.dirtyOffset && !this.#keys.set(key, offset)) return offset;
      }
    }
    return undefined;
  }

  /** Yields what is left of batches that come in order from the partition's start. One that ends an extent stays. */
  *filter(bytes: Buffer, aborted: AbortedRange[], extentEnd: number): Generator<Buffer> {
    const isAborted = abortedTest(aborted);
    for (const batch of splitBatches(bytes)) {
      const isLast = batchEndOffset(batch) === extentEnd;
      if (isControl(batch)) {
        if (this.#keepsMarker(batch, isLast)) yield batch;
        continue;
      }
      const kept = isAborted(batch) ? undefined : this.#filterRecords(batch);
      const producerId = batchProducerId(batch);
      if (isTransactional(batch))
        this.#inTransaction.set(producerId, Boolean(kept) || !!this.#inTransaction.get(producerId));
      if (kept || isLast) yield kept ?? keepOnly(batch, [], -1);
    }
  }

  /** Comes before the first `wouldChange` of an extent. */
  startTrial(): void {
    this.#beforeTrial = new Map(this.#inTransaction);
  }

  /** Stands in for `filter` while that would change nothing. Once it would, the extent is to be filtered from its start. */
  wouldChange(bytes: Buffer, aborted: AbortedRange[], extentEnd: number): boolean {
    const changes = !Buffer.concat([...this.filter(bytes, aborted, extentEnd)]).equals(bytes);
    if (changes) this.#inTransaction = this.#beforeTrial;
    return changes;
  }

  /** A marker outlives its records by a pass, so that a reader who has seen them still finds it. */
  #keepsMarker(batch: Buffer, isLast: boolean): boolean {
    const producerId = batchProducerId(batch);
    const keepsData = this.#inTransaction.get(producerId);
    this.#inTransaction.delete(producerId);
    if (keepsData || isLast) return true;
    const keeps = keepsData === false || batchBaseOffset(batch) >= this.#settings.expiredBelow;
    this.keptExpirable ||= keeps;
    return keeps;
  }

  #filterRecords(batch: Buffer): Buffer | undefined {
    const records: Buffer[] = [];
    let maxTimestamp = -1;
    for (const record = new RecordCursor(batch); record.next();) {
      const { key, offset } = record;
      // As in Kafka, a record without a key, from before the topic was compacted, does not survive.
      if (!key || this.#keys.get(key) > offset) continue;
      if (record.valueSize < 0 && offset < this.#settings.expiredBelow) continue;
      this.keptExpirable ||= record.valueSize < 0;
      records.push(record.encoded);
      maxTimestamp = Math.max(maxTimestamp, record.timestamp);
    }
    if (records.length === 0) return undefined;
    return records.length === batch.readInt32BE(BatchField.recordCount)
      ? batch
      : keepOnly(batch, records, maxTimestamp);
  }
}
