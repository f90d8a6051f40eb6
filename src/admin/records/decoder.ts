import { setImmediate as nextTurn } from 'node:timers/promises';
import { Attribute, batchAttributes, splitBatches } from '../../protocol/batch.ts';
import { VarveError } from '../../system/errors.ts';
import { spawnService, type Closeable } from '../../system/worker.ts';
import { decode, type Asked, type Decoded, type Decoding } from './decode.ts';
import { CHUNK_BYTES, type Chunk } from './source.ts';

/** A thread takes memory, and most brokers are browsed seldom. */
const IDLE_MS = 30_000;

export interface DecodeThread extends Closeable {
  decode<Name extends Decoding>(
    name: Name,
    chunk: Omit<Chunk, 'records'>,
    asked: Asked<Name>,
    bytes: ArrayBuffer,
  ): Promise<Decoded<Name>>;
}

/** Nothing tells how far a compressed batch inflates. */
function isQuick(batches: Buffer): boolean {
  if (batches.length > CHUNK_BYTES) return false;
  return [...splitBatches(batches)].every((batch) => (batchAttributes(batch) & Attribute.compression) === 0);
}

/** Decodes what may take long on one other thread, so only one batch is inflated at a time. */
export class Decoder {
  #thread: DecodeThread | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #busyCount = 0;
  #isStopped = false;

  async run<Name extends Decoding>(name: Name, chunk: Chunk, asked: Asked<Name>): Promise<Decoded<Name>> {
    // Reads from memory wait for nothing, so a series of them would keep clients out.
    await nextTurn();
    if (this.#isStopped) throw new VarveError('unavailable', 'The broker is stopping.');
    const { records, ...rest } = chunk;
    if (isQuick(records)) return decode(name, chunk, asked);
    clearTimeout(this.#idleTimer);
    const thread = (this.#thread ??= spawnService<DecodeThread>(new URL('./decode-worker.ts', import.meta.url)));
    this.#busyCount++;
    try {
      return await thread.decode(name, rest, asked, new Uint8Array(records).buffer);
    } catch (error) {
      // The thread may have died, so the next call gets a new one.
      if (!(error instanceof VarveError) && thread === this.#thread) await this.#endThread();
      throw error;
    } finally {
      if (--this.#busyCount === 0) this.#idleTimer = setTimeout(() => void this.#endThread(), IDLE_MS).unref();
    }
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    return this.#endThread();
  }

  async #endThread(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    // One that has failed has ended already, and its callers have been told.
    await thread?.close().catch(() => {});
  }
}
