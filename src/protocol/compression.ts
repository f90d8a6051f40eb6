import { messageOf } from '../system/errors.ts';
import { Compression } from './batch.ts';
import { AddonError, type CompressionCodec } from './compression/codec.ts';
import { gzip } from './compression/gzip.ts';
import { lz4 } from './compression/lz4.ts';
import { isInScratch } from './compression/scratch.ts';
import { snappy } from './compression/snappy.ts';
import { zstd } from './compression/zstd.ts';
import { ErrorCode, KafkaError } from './errors.ts';

export { MAX_INFLATED_BYTES } from './compression/codec.ts';

const codecs = new Map<number, CompressionCodec>([
  [Compression.gzip, gzip],
  [Compression.snappy, snappy],
  [Compression.lz4, lz4],
  [Compression.zstd, zstd],
]);

function codecOf(compression: number): CompressionCodec {
  const codec = codecs.get(compression);
  if (!codec) throw new KafkaError(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE, `Unknown compression type ${compression}.`);
  return codec;
}

/** Inflates a batch's records, or throws a KafkaError. The result is the caller's to keep. */
export function inflate(compression: number, bytes: Buffer): Buffer {
  const inflated = inflateBriefly(compression, bytes);
  return isInScratch(inflated) ? Buffer.from(inflated) : inflated;
}

/** The same without a copy: the result holds only until anything else is inflated. */
export function inflateBriefly(compression: number, bytes: Buffer): Buffer {
  try {
    return codecOf(compression).inflate(bytes);
  } catch (error) {
    if (error instanceof KafkaError || error instanceof AddonError) throw error;
    // The batch passed its CRC, so a retry, which CORRUPT_MESSAGE invites, would fail the same way.
    throw new KafkaError(ErrorCode.INVALID_RECORD, `The batch does not decompress: ${messageOf(error)}.`);
  }
}

export function deflate(compression: number, bytes: Buffer, level?: number): Buffer {
  return codecOf(compression).deflate(bytes, level);
}
