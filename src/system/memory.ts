const SET_FROM_BYTES = 32;
const FILL_FROM_BYTES = 256;

/** `set` and `copy` move shared memory a byte or a word at a time. `fill` is a plain memcpy, and ten times faster. */
export function copyInto(target: Buffer, at: number, source: Uint8Array): void {
  const { length } = source;
  if (length >= FILL_FROM_BYTES) target.fill(source, at, at + length);
  else if (length >= SET_FROM_BYTES) target.set(source, at);
  else for (let index = 0; index < length; index++) target[at + index] = source[index]!;
}

/** Gives a Buffer's methods back to memory that came from another thread. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
