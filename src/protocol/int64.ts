const WORD = 2 ** 32;

/** Reads a signed 64-bit integer as a number, which is exact up to 2^53. */
export function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * WORD + bytes.readUInt32BE(at + 4);
}

export function writeInt64(bytes: Buffer, value: number, at: number): void {
  // Java's Long.MAX_VALUE, which clients use for "no limit", rounds up to 2^63 as a number.
  const isMax = value >= 2 ** 63;
  bytes.writeInt32BE(isMax ? 0x7fffffff : Math.floor(value / WORD), at);
  bytes.writeInt32BE(isMax ? -1 : value | 0, at + 4);
}

/** Node's own way makes several more bigints. */
export function writeBigInt64(bytes: Buffer, value: bigint, at: number): void {
  const near = Number(value);
  if (Number.isSafeInteger(near)) writeInt64(bytes, near, at);
  else bytes.writeBigInt64BE(value, at);
}
