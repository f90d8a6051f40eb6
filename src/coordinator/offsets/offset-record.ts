import { decodePrefixed, encodePrefixed } from '../../protocol/codec.ts';
import { OffsetCommitValue, type OffsetCommitKey } from '../../protocol/generated/messages.ts';
import { Reader } from '../../protocol/reader.ts';
import { Writer } from '../../protocol/writer.ts';

export type OffsetRecord = { type: 'offset'; key: OffsetCommitKey; value: OffsetCommitValue | null };

/** The first version with the topic's id. */
const VERSION = 4;
/** The only version with a time of expiry. The topic's id follows it, where Kafka's readers do not look. */
const EXPIRING_VERSION = 1;
const UUID_BYTES = 16;

export function encodeOffset(value: OffsetCommitValue): Buffer {
  if (value.expireTimestamp === -1) return encodePrefixed(OffsetCommitValue, value, VERSION);
  const writer = new Writer();
  writer.raw(encodePrefixed(OffsetCommitValue, value, EXPIRING_VERSION));
  writer.uuid(value.topicId);
  return writer.toBuffer();
}

export function decodeOffset(bytes: Buffer): OffsetCommitValue {
  const value = decodePrefixed(OffsetCommitValue, bytes);
  if (bytes.readInt16BE(0) === EXPIRING_VERSION) value.topicId = new Reader(bytes.subarray(-UUID_BYTES)).uuid();
  return value;
}

export function tombstone(key: OffsetCommitKey): OffsetRecord {
  return { type: 'offset', key, value: null };
}
