// The records that hold a consumer group, in Kafka's formats.
import { decodePrefixed, encodePrefixed, type Codec } from '../../protocol/codec.ts';
import * as messages from '../../protocol/generated/messages.ts';
import type { EncodedRecord } from '../runtime/machine.ts';

function format<Key, Value>(
  prefix: number,
  key: Codec<Key, NoInfer<Key>>,
  value: Codec<Value, NoInfer<Value>>,
): { prefix: number; key: Codec<Key, Key>; value: Codec<Value, Value> } {
  return { prefix, key, value };
}

const FORMATS = {
  epoch: format(3, messages.ConsumerGroupMetadataKey, messages.ConsumerGroupMetadataValue),
  member: format(5, messages.ConsumerGroupMemberMetadataKey, messages.ConsumerGroupMemberMetadataValue),
  targetEpoch: format(
    6,
    messages.ConsumerGroupTargetAssignmentMetadataKey,
    messages.ConsumerGroupTargetAssignmentMetadataValue,
  ),
  target: format(7, messages.ConsumerGroupTargetAssignmentMemberKey, messages.ConsumerGroupTargetAssignmentMemberValue),
  progress: format(
    8,
    messages.ConsumerGroupCurrentMemberAssignmentKey,
    messages.ConsumerGroupCurrentMemberAssignmentValue,
  ),
  pattern: format(16, messages.ConsumerGroupRegularExpressionKey, messages.ConsumerGroupRegularExpressionValue),
};

type Formats = typeof FORMATS;
type Part = keyof Formats;

export type ConsumerRecord = {
  [Each in Part]: {
    type: 'consumer';
    part: Each;
    key: ReturnType<Formats[Each]['key']['read']>;
    value: ReturnType<Formats[Each]['value']['read']> | null;
  };
}[Part];

type AnyFormat = ReturnType<typeof format<unknown, unknown>>;

const PARTS = new Map(Object.entries(FORMATS).map(([part, { prefix }]) => [prefix, part as Part]));

export function encodeConsumerRecord(record: ConsumerRecord): EncodedRecord {
  const { prefix, key, value }: AnyFormat = FORMATS[record.part];
  return {
    key: encodePrefixed(key, record.key, 0, prefix),
    value: record.value && encodePrefixed(value, record.value, 0),
  };
}

/** Undefined for any other type of record. */
export function decodeConsumerRecord(encoded: EncodedRecord): ConsumerRecord | undefined {
  const part = PARTS.get(encoded.key.readInt16BE(0));
  if (!part) return undefined;
  const { key, value }: AnyFormat = FORMATS[part];
  return {
    type: 'consumer',
    part,
    key: decodePrefixed(key, encoded.key, 0),
    value: encoded.value && decodePrefixed(value, encoded.value),
  } as ConsumerRecord;
}
