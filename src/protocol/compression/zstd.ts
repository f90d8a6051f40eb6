import type * as Binding from 'zstd-napi/binding.js';
import { inflateTwiceIfLarge, lazyAddon, MAX_INFLATED_BYTES, tooLarge, type CompressionCodec } from './codec.ts';

const addon = lazyAddon<typeof Binding>('zstd-napi/binding.js');

const DEFAULT_LEVEL = 3;

let decoder: Binding.DCtx | undefined;
let encoder: Binding.CCtx | undefined;

/**
 * Inflates one frame at `size` and returns the new size. Past the end of `output` it wraps around and only counts.
 * Java's consumer streams large frames and decodes small ones in one shot, and each way refuses some frames that the
 * other takes. So this streams, and adds the one check that streaming can miss.
 */
function inflateFrame(context: Binding.DCtx, frame: Buffer, output: Buffer, size: number): number {
  const stated = addon().getFrameContentSize(frame);
  if (stated !== null && size + stated > MAX_INFLATED_BYTES) throw tooLarge();
  const start = size;
  for (let at = 0, wanted = 1; wanted !== 0;) {
    // Given the whole frame at once, the stream would hand it to the one-shot decoder.
    const input = frame.subarray(at, at === 0 ? 1 : frame.length);
    const [hint, produced, consumed] = context.decompressStream(output.subarray(size % output.length), input);
    wanted = hint;
    if (produced === 0 && consumed === 0 && wanted !== 0) throw new Error('it ends in the middle of a frame');
    if ((size += produced) > MAX_INFLATED_BYTES) throw tooLarge();
    at += consumed;
  }
  if (stated !== null && stated !== size - start) throw new Error('its size is not as its header says');
  return size;
}

function stream(bytes: Buffer, output: Buffer): number {
  const context = (decoder ??= new (addon().DCtx)());
  context.reset(addon().ResetDirective.sessionOnly);
  let size = 0;
  do {
    const frameBytes = addon().findFrameCompressedSize(bytes);
    size = inflateFrame(context, bytes.subarray(0, frameBytes), output, size);
    bytes = bytes.subarray(frameBytes);
  } while (bytes.length > 0);
  return size;
}

export const zstd: CompressionCodec = {
  inflate: (bytes) => inflateTwiceIfLarge(bytes, stream),

  deflate(bytes, level = DEFAULT_LEVEL) {
    const output = Buffer.allocUnsafe(addon().compressBound(bytes.length));
    return output.subarray(0, (encoder ??= new (addon().CCtx)()).compress(output, bytes, level));
  },
};
