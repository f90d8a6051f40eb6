import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { systemCode } from '../../system/errors.ts';
import { MAX_INFLATED_BYTES, tooLarge, type CompressionCodec } from './codec.ts';

const MAX_CHUNK_BYTES = 4 * 1024 * 1024;
const MIN_CHUNK_BYTES = 1024;

/** The trailer states the size. Believing it, within bounds, lets one chunk take everything without a copy. */
function chunkSize(bytes: Buffer): number {
  const stated = bytes.length >= 4 ? bytes.readUInt32LE(bytes.length - 4) : 0;
  return stated * 2 < bytes.length
    ? constants.Z_DEFAULT_CHUNK
    : Math.min(Math.max(stated + 1, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES);
}

export const gzip: CompressionCodec = {
  inflate(bytes) {
    try {
      return gunzipSync(bytes, { maxOutputLength: MAX_INFLATED_BYTES, chunkSize: chunkSize(bytes) });
    } catch (error) {
      throw systemCode(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error;
    }
  },
  deflate: (bytes, level) => gzipSync(bytes, { level }),
};
