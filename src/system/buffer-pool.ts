// Large buffers that are used again. A fresh one costs a page fault for every 4 KiB, and then a garbage collection.

const MIN_POOLED_BYTES = 16 * 1024;
const MAX_POOLED_BYTES = 8 * 1024 * 1024;
const POOL_BYTES = 32 * 1024 * 1024;
const POOL_BUFFERS = 128;

const pool: Buffer[] = [];
let pooledBytes = 0;

/** At least `sizeBytes`, with any content, in an ArrayBuffer of its own. Giving it back is optional. */
export function borrow(sizeBytes: number): Buffer {
  if (!isPooled(sizeBytes)) return Buffer.allocUnsafeSlow(sizeBytes);
  const roundedBytes = borrowedBytes(sizeBytes);
  const index = pool.findLastIndex(({ length }) => length === roundedBytes);
  return index >= 0 ? take(index) : Buffer.allocUnsafeSlow(roundedBytes);
}

/** The size of what `borrow` returns. With few sizes nearly every buffer is used again. */
export function borrowedBytes(sizeBytes: number): number {
  return isPooled(sizeBytes) ? 1 << (32 - Math.clz32(sizeBytes - 1)) : sizeBytes;
}

/** Takes a borrowed buffer, or any view of one. Nothing may read or write it afterwards. */
export function giveBack({ buffer }: Uint8Array): void {
  if (!isPooled(buffer.byteLength)) return;
  pool.push(Buffer.from(buffer));
  pooledBytes += buffer.byteLength;
  while (pooledBytes > POOL_BYTES || pool.length > POOL_BUFFERS) take(0);
}

/** For bytes that are read in one go and given back. Small ones come from Node's own slab, which the pool ignores. */
export function borrowExactly(sizeBytes: number): Buffer {
  return sizeBytes < Buffer.poolSize / 2 && Buffer.poolSize < MIN_POOLED_BYTES
    ? Buffer.allocUnsafe(sizeBytes)
    : borrow(sizeBytes).subarray(0, sizeBytes);
}

function isPooled(sizeBytes: number): boolean {
  return sizeBytes >= MIN_POOLED_BYTES && sizeBytes <= MAX_POOLED_BYTES;
}

function take(index: number): Buffer {
  const [buffer] = pool.splice(index, 1);
  pooledBytes -= buffer!.length;
  return buffer!;
}
