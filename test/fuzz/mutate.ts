// Changes to bytes and to values that parsers tend to get wrong.
import type { Dice } from '../simulation/world/dice.ts';

const EDGES = [0, 1, -1, -2, 2, 61, 127, 128, 255, 256, 4096, 32_767, -32_768, 65_535, 65_536, 2 ** 24];
const WIDE_EDGES = [2 ** 31 - 1, 2 ** 31 - 2, -(2 ** 31), 2 ** 31, 2 ** 32 - 1, 2 ** 53 - 1, 1 - 2 ** 53, 2 ** 62];
const NUMBERS = [...EDGES, ...WIDE_EDGES, 2 ** 63, -(2 ** 63)];
const VARINTS = ['ffffffff0f', 'feffffff0f', 'ffffffff07', 'ffffffffffffffffff01', '8080808080808080808080', '8000'];
const TEXTS = [
  ...['', ' ', '.', '..', '*', '\0', 'a\0b', '../x', '😀', '\uFFFD', '"', '-1', '0', '1', '1e400', 'NaN', 'true', ','],
  ...['__proto__', 'constructor', 'toString', '__consumer_offsets', '__transaction_state', '9223372036854775807'],
  ...['(a*)*b', '(', 'x'.repeat(249), 'x'.repeat(250), 'x'.repeat(32_767), '€'.repeat(10_922), '\x01'.repeat(32_767)],
];

/** One that fits in so many signed bits. */
export function edgeNumber(dice: Dice, bits = 64): number {
  const value = dice.chance(0.15) ? dice.below(40) - 4 : dice.oneOf(NUMBERS);
  return bits === 64 ? value : (value << (32 - bits)) >> (32 - bits);
}

export function edgeText(dice: Dice): string {
  return dice.oneOf(TEXTS);
}

function writeNumber(dice: Dice, bytes: Buffer, at: number, width: number): void {
  const field = Buffer.alloc(8);
  bytes.copy(field, 8 - width, at, at + width);
  const near = field.readBigInt64BE() + BigInt(dice.below(9) - 4);
  const edge = BigInt(edgeNumber(dice));
  field.writeBigInt64BE(BigInt.asIntN(64, dice.chance(0.3) ? near : edge === 2n ** 63n ? edge - 1n : edge));
  field.copy(bytes, at, 8 - width);
}

/** Changes bytes in place. A `stride` of 4 keeps to the fields of a table. */
export function overwrite(dice: Dice, bytes: Buffer, stride = 1): void {
  for (let left = 1 + dice.below(3); left > 0 && bytes.length > 0; left--) {
    const at = stride * dice.below(Math.floor(bytes.length / stride));
    const kind = dice.below(8);
    if (kind < 2) dice.flipBit(bytes);
    else if (kind === 2) bytes.write(dice.oneOf(VARINTS), at, 'hex');
    else if (kind === 3) bytes.copyWithin(at, dice.below(bytes.length));
    else writeNumber(dice, bytes, at, stride > 1 ? dice.oneOf([4, 8]) : dice.oneOf([1, 1, 2, 4, 8]));
  }
}

/** A changed copy, which may have another length. */
export function mutated(dice: Dice, bytes: Buffer): Buffer {
  const [at, size] = [dice.below(bytes.length + 1), 1 + dice.below(16)];
  const [head, rest] = [bytes.subarray(0, at), bytes.subarray(at)];
  const kind = dice.below(10);
  if (kind === 0) return Buffer.from(head);
  if (kind === 1) return Buffer.concat([head, rest.subarray(size)]);
  if (kind === 2) return Buffer.concat([head, dice.bytes(size), rest]);
  if (kind === 3) return Buffer.concat([head, rest.subarray(0, 8 * size), rest]);
  const copy = Buffer.from(bytes);
  overwrite(dice, copy);
  return copy;
}

/** Replaces, drops or repeats one value somewhere in parsed JSON. */
export function mutateJson(dice: Dice, root: object): void {
  const places: [holder: object, key: string][] = [];
  JSON.stringify(root, function (key, value) {
    if (key !== '') places.push([this, key]);
    return value;
  });
  if (places.length === 0) return;
  const [holder, key] = dice.oneOf(places);
  const [source, sourceKey] = dice.oneOf(places);
  const old = holder[key];
  const kind = dice.below(8);
  if (kind === 0) holder[key] = undefined;
  else if (kind === 1) holder[key] = structuredClone(source[sourceKey]);
  else if (kind === 2) holder[key] = dice.oneOf([null, true, [], {}, [null], [[]], 0.5, 1e300, 7, 'text']);
  else if (Array.isArray(old)) old.push(...old);
  else holder[key] = typeof old === 'string' ? edgeText(dice) : edgeNumber(dice);
}
