import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import type { Codec } from '../../src/protocol/codec.ts';
import * as generated from '../../src/protocol/generated/messages.ts';
import { TABLE_PATH, type Field, type Message, type Versions } from '../../tools/codecs/table.ts';
import { bytes } from './support.ts';

export const messages: Message[] = JSON.parse(readFileSync(TABLE_PATH, 'utf8'));

export function codecOf({ name }: Message): Codec<object, object> {
  return generated[name as keyof typeof generated] as Codec<object, object>;
}

const PRIMITIVES: Record<string, fc.Arbitrary<unknown>> = {
  bool: fc.boolean(),
  int8: fc.integer({ min: -128, max: 127 }),
  int16: fc.integer({ min: -32_768, max: 32_767 }),
  int32: fc.integer(),
  int64: fc.maxSafeInteger(),
  float64: fc.double({ noNaN: true }).map((value) => value + 0),
  string: fc.string({ unit: 'binary', maxLength: 3 }),
  uuid: bytes(16, 16).map((id) => id.toString('base64url')),
  bytes: bytes(5),
  records: bytes(5),
};

/** Values with every field that a version has, and no other. */
export function valuesOf(message: Message, version: number, fields = message.fields): fc.Arbitrary<object> {
  const within = (range?: Versions) => range !== undefined && range[0] <= version && version <= range[1];
  const valueOf = (field: Field) => {
    const isExact = field.name === 'committedOffset' || `${message.name}.${field.name}` === 'OffsetCommitValue.offset';
    let value = field.fields ? valuesOf(message, version, field.fields) : PRIMITIVES[field.type];
    if (isExact) value = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
    if (field.array) value = fc.array(value, { maxLength: 2 });
    return within(field.nullable) ? fc.option(value) : value;
  };
  const present = fields.filter(({ versions }) => within(versions));
  return fc.record(Object.fromEntries(present.map((field) => [field.name, valueOf(field)])), { noNullPrototype: true });
}
