// The records of `__consumer_offsets`, in Kafka's formats, so that tools such as Burrow can read them.
import { decodePrefixed, encodePrefixed } from '../protocol/codec.ts';
import { GroupMetadataKey, GroupMetadataValue } from '../protocol/generated/messages.ts';
import { OffsetCommitKey } from '../protocol/generated/messages.ts';
import { decodeConsumerRecord, encodeConsumerRecord, type ConsumerRecord } from './consumer/records.ts';
import { decodeOffset, encodeOffset, type OffsetRecord } from './offsets/offset-record.ts';
import { OffsetStencil } from './offsets/offset-stencil.ts';
import type { Context, EncodedRecord, RecordFormat } from './runtime/machine.ts';

type ClassicRecord = { type: 'group'; key: GroupMetadataKey; value: GroupMetadataValue | null };
export type GroupRecord = OffsetRecord | ClassicRecord | ConsumerRecord;
export type GroupContext = Context<GroupRecord>;

/** A key starts with its record's type. */
const KeyPrefix = { oldOffset: 0, offset: 1, group: 2 } as const;
/** What Kafka writes. Version 4 adds no field. */
const GROUP_VERSION = 3;
const MAX_STRING_BYTES = 0x7fff;

/** A string from a request can outgrow a record's field, because each byte that is not UTF-8 turns into three. */
export function fitsRecord(text: string | null): boolean {
  return text === null || text.length * 3 <= MAX_STRING_BYTES || Buffer.byteLength(text) <= MAX_STRING_BYTES;
}

const offsetStencil = new OffsetStencil((record): EncodedRecord => groupRecordFormat.encode(record));

export const groupRecordFormat: RecordFormat<GroupRecord> = {
  encode(record) {
    if (record.type === 'consumer') return encodeConsumerRecord(record);
    if (record.type === 'offset') {
      return {
        key: encodePrefixed(OffsetCommitKey, record.key, 0, KeyPrefix.offset),
        value: record.value && encodeOffset(record.value),
      };
    }
    return {
      key: encodePrefixed(GroupMetadataKey, record.key, 0, KeyPrefix.group),
      value: record.value && encodePrefixed(GroupMetadataValue, record.value, GROUP_VERSION),
    };
  },

  encodeBriefly: (record) => (record.type === 'offset' ? offsetStencil.encode(record) : undefined),

  decode({ key, value }) {
    switch (key.readInt16BE(0)) {
      case KeyPrefix.oldOffset:
      case KeyPrefix.offset:
        return {
          type: 'offset',
          key: decodePrefixed(OffsetCommitKey, key, 0),
          value: value && decodeOffset(value),
        };
      case KeyPrefix.group:
        return {
          type: 'group',
          key: decodePrefixed(GroupMetadataKey, key, 0),
          value: value && decodePrefixed(GroupMetadataValue, value),
        };
      default:
        return decodeConsumerRecord({ key, value });
    }
  },
};
