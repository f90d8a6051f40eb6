import { gunzipSync, gzipSync } from 'node:zlib';
import { Compression } from './batch.ts';
import { ErrorCode, KafkaError } from './errors.ts';

export const MAX_INFLATED_BYTES = 64 * 1024 * 1024;

/** Inflates a batch's records, or throws a KafkaError. */
export function inflate(compression: number, bytes: Buffer): Buffer {
  if (compression !== Compression.gzip) throw new KafkaError(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE);
  return gunzipSync(bytes, { maxOutputLength: MAX_INFLATED_BYTES });
}

export function deflate(compression: number, bytes: Buffer): Buffer {
  if (compression !== Compression.gzip) throw new KafkaError(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE);
  return gzipSync(bytes);
}
