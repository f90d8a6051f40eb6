import { constants, createGunzip, gzipSync } from 'node:zlib';
import { inflateTwiceIfLarge, MAX_INFLATED_BYTES, tooLarge, type CompressionCodec } from './codec.ts';

/**
 * The native half of a Gunzip stream. `gunzipSync` makes a new stream and a new output buffer for each call, which
 * takes about as long as inflating a batch, and Node has no public way to use either again.
 */
interface Engine {
  _handle: {
    onerror(message: string): void;
    reset(): void;
    writeSync(flush: number, from: Buffer, at: number, size: number, to: Buffer, put: number, room: number): void;
  };
  /** What the last write left: room in the output, then bytes of input. */
  _writeState: Uint32Array;
}

let engine: Engine | undefined;
let failure: string | undefined;

function startEngine(): Engine {
  const started = createGunzip() as unknown as Engine;
  started._handle.onerror = (message) => (failure = message);
  return started;
}

function stream(bytes: Buffer, output: Buffer): number {
  const { _handle: handle, _writeState: left } = (engine ??= startEngine());
  handle.reset();
  failure = undefined;
  for (let size = 0, unread = bytes.length; ; unread = left[1]!) {
    handle.writeSync(constants.Z_FINISH, bytes, bytes.length - unread, unread, output, 0, output.length);
    if (failure !== undefined) throw new Error(failure);
    if ((size += output.length - left[0]!) > MAX_INFLATED_BYTES) throw tooLarge();
    if (left[0]! > 0) return size;
  }
}

export const gzip: CompressionCodec = {
  inflate: (bytes) => inflateTwiceIfLarge(bytes, stream),
  deflate: (bytes, level) => gzipSync(bytes, { level }),
};
