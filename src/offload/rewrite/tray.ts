import { giveBack } from '../../system/buffer-pool.ts';
import { copyInto } from '../../system/memory.ts';

export const CHUNK_BYTES = 1024 * 1024;

/** Takes one chunk at a time to the compactor's thread. A message would copy it twice, each time into fresh memory. */
export class Tray {
  /** Kept, since shared memory is freed late. */
  #memory: Buffer | undefined;

  /** Takes borrowed bytes over. What it returns is good until the next call. */
  hold(bytes: Buffer): Buffer {
    if (bytes.length > CHUNK_BYTES) return bytes;
    const held = (this.#memory ??= Buffer.from(new SharedArrayBuffer(CHUNK_BYTES))).subarray(0, bytes.length);
    copyInto(held, 0, bytes);
    giveBack(bytes);
    return held;
  }
}
