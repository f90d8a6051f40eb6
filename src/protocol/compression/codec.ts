import { createRequire } from 'node:module';
import { ErrorCode, KafkaError } from '../errors.ts';
import { scratch } from './scratch.ts';

export const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

export interface CompressionCodec {
  /** Throws for bytes that Kafka's Java consumer could not read. The result may lie in the scratch. */
  inflate(bytes: Buffer): Buffer;
  /** Snappy and LZ4 have one level. */
  deflate(bytes: Buffer, level?: number): Buffer;
}

/**
 * For formats that need not state their size. `stream` returns it, and past the end of `output` it wraps around and
 * only counts. Nearly every batch fits the scratch and needs no second pass.
 */
export function inflateTwiceIfLarge(bytes: Buffer, stream: (bytes: Buffer, output: Buffer) => number): Buffer {
  const size = stream(bytes, scratch);
  if (size < scratch.length) return scratch.subarray(0, size);
  // The spare byte lets the stream find its end without wrapping around.
  const output = Buffer.allocUnsafe(size + 1);
  return output.subarray(0, stream(bytes, output));
}

export function malformedBlock(): Error {
  return new Error('a block is malformed');
}

export function tooLarge(): KafkaError {
  return new KafkaError(ErrorCode.MESSAGE_TOO_LARGE, `The batch inflates to more than ${MAX_INFLATED_BYTES} bytes.`);
}

/** An addon that does not load is the broker's fault, and must not be blamed on the batch. */
export class AddonError extends Error {}

const require = createRequire(import.meta.url);

/** Each addon takes several MiB, so only those that clients use are loaded. */
export function lazyAddon<Addon>(name: string): () => Addon {
  let addon: Addon | undefined;
  return () => {
    try {
      return (addon ??= require(name) as Addon);
    } catch (cause) {
      throw new AddonError(`The native addon ${name} did not load. Run "npm rebuild".`, { cause });
    }
  };
}
