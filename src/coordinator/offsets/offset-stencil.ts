import { writeBigInt64 } from '../../protocol/int64.ts';
import type { EncodedRecord } from '../runtime/machine.ts';
import type { OffsetRecord } from './offset-record.ts';

/** A key ends with the partition. A value starts with its version, the offset and, unless it expires, the epoch. */
const PARTITION_BYTES = 4;
const OFFSET_AT = 2;
const LEADER_EPOCH_AT = 10;

/** The records of one commit mostly differ in just three numbers, so each is written over the one before. */
export class OffsetStencil {
  readonly #encodeAfresh: (record: OffsetRecord) => EncodedRecord;
  #last: { record: OffsetRecord; encoded: EncodedRecord } | undefined;

  constructor(encodeAfresh: (record: OffsetRecord) => EncodedRecord) {
    this.#encodeAfresh = encodeAfresh;
  }

  /** The result is good until the next call. */
  encode(record: OffsetRecord): EncodedRecord {
    const last = this.#last;
    if (!last || !isAlike(last.record, record))
      return (this.#last = { record, encoded: this.#encodeAfresh(record) }).encoded;
    const { key, value } = last.encoded;
    key.writeInt32BE(record.key.partition, key.length - PARTITION_BYTES);
    writeBigInt64(value!, record.value!.offset, OFFSET_AT);
    value!.writeInt32BE(record.value!.leaderEpoch, LEADER_EPOCH_AT);
    return last.encoded;
  }
}

function isAlike({ key: keyA, value: a }: OffsetRecord, { key: keyB, value: b }: OffsetRecord): boolean {
  if (a?.expireTimestamp !== -1 || b?.expireTimestamp !== -1) return false;
  const isSameTopic = keyA.topic === keyB.topic && a.topicId === b.topicId;
  return (
    isSameTopic && keyA.group === keyB.group && a.metadata === b.metadata && a.commitTimestamp === b.commitTimestamp
  );
}
