// One pass of compaction over one partition. It does no I/O.
import type { AbortedRange } from '../../catalog/rows.ts';
import { batchBaseOffset, batchEndOffset, batchProducerId, splitBatches } from '../../protocol/batch.ts';
import { isControl, isTransactional } from '../../protocol/control-batch.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { groupBy } from '../../system/group-by.ts';
import { KeyMap } from './key-map.ts';
import { emptied, sieve } from './sieve.ts';

export interface PassSettings {
  /** Where the records start that no pass has seen. */
  dirtyOffset: number;
  /** Where the pass is to end. */
  endOffset: number;
  maxKeys: number;
  /** Tombstones and spent markers below this have been kept for long enough. */
  expiredBelow: number;
}

/** Tells, for batches in rising order, whether they belong to an aborted transaction. */
function abortedTest(ranges: AbortedRange[]): (batch: Buffer) => boolean {
  const byProducer = groupBy(ranges.toReversed(), ({ producerId }) => producerId);
  return (batch) => {
    const own = isTransactional(batch) ? byProducer.get(batchProducerId(batch)) : undefined;
    const offset = batchBaseOffset(batch);
    while (own?.length && own.at(-1)!.markerOffset < offset) own.pop();
    return own?.length ? own.at(-1)!.firstOffset <= offset : false;
  };
}

/** What a batch holds from `offset` on. It ends after that offset. */
export function withoutFront(batch: Buffer, offset: number): Buffer {
  return sieve(batch, (record) => record.offset >= offset) ?? emptied(batch);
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
    this.#keys = new KeyMap(settings.maxKeys, settings.dirtyOffset, settings.endOffset - settings.dirtyOffset);
  }

  /** Learns the keys of the dirty records. Returns the offset at which its memory ran out, if it did. */
  learn(bytes: Buffer, aborted: AbortedRange[]): number | undefined {
    const isAborted = abortedTest(aborted);
    for (const batch of splitBatches(bytes)) {
      if (isControl(batch) || isAborted(batch)) continue;
      const baseOffset = batchBaseOffset(batch);
      for (const record = new RecordCursor(batch); record.next();) {
        const offset = baseOffset + record.offsetDelta;
        const isNew = record.keySize >= 0 && offset >= this.#settings.dirtyOffset;
        const full = isNew ? this.#keys.add(record, offset) : undefined;
        if (full !== undefined) return full;
      }
    }
    return this.#keys.flush();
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
      if (kept || isLast) yield kept ?? emptied(batch);
    }
  }

  /** Comes before the first `wouldChange` of an extent. */
  startTrial(): void {
    this.#beforeTrial = new Map(this.#inTransaction);
  }

  /** Stands in for `filter` while that would change nothing. Once it would, the extent is to be filtered from its start. */
  wouldChange(bytes: Buffer, aborted: AbortedRange[], extentEnd: number): boolean {
    let sameBytes = 0;
    for (const kept of this.filter(bytes, aborted, extentEnd)) {
      if (!kept.equals(bytes.subarray(sameBytes, sameBytes + kept.length))) break;
      sameBytes += kept.length;
    }
    const changes = sameBytes < bytes.length;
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
    const baseOffset = batchBaseOffset(batch);
    if (this.#keys.areReplaced(baseOffset, batchEndOffset(batch))) return undefined;
    return sieve(batch, (record) => {
      const offset = baseOffset + record.offsetDelta;
      // As in Kafka, a record without a key, from before the topic was compacted, does not survive.
      if (record.keySize < 0 || this.#keys.isReplaced(record, offset)) return false;
      if (record.valueSize < 0 && offset < this.#settings.expiredBelow) return false;
      this.keptExpirable ||= record.valueSize < 0;
      return true;
    });
  }
}
