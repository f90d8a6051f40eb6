import { createRequire } from 'node:module';
import { ErrorCode, KafkaError } from '../errors.ts';

export const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

export interface CompressionCodec {
  /** Throws for bytes that Kafka's Java consumer could not read. The result may lie in the scratch. */
  inflate(bytes: Buffer): Buffer;
  /** Snappy and LZ4 have one level. */
  deflate(bytes: Buffer, level?: number): Buffer;
}

/** More than LZ4's largest block. */
export const SCRATCH_BYTES = 5 * 1024 * 1024;
let scratch: Buffer | undefined;

/** Memory that every inflation may overwrite. It spares each batch an allocation and a copy. */
export function scratchBytes(): Buffer {
  return (scratch ??= Buffer.allocUnsafeSlow(SCRATCH_BYTES));
}

export function isInScratch(bytes: Buffer): boolean {
  return bytes.buffer === scratch?.buffer;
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
