// kafkajs has only gzip built in. These plug-ins call the libraries directly, and share no code with the broker.
import kafkajs from 'kafkajs';
import { compressFrameSync, decompressFrameSync } from 'lz4-napi';
import * as snappy from 'snappy';
import * as zstd from 'zstd-napi';

const { CompressionCodecs, CompressionTypes } = kafkajs;

type Transform = (bytes: Buffer) => Buffer;

function plugIn(compress: Transform, decompress: Transform): () => object {
  return () => ({ compress: (encoder: { buffer: Buffer }) => compress(encoder.buffer), decompress });
}

CompressionCodecs[CompressionTypes.Snappy] = plugIn(
  snappy.compressSync,
  (bytes) => snappy.uncompressSync(bytes, { asBuffer: true }) as Buffer,
);
CompressionCodecs[CompressionTypes.LZ4] = plugIn(compressFrameSync, decompressFrameSync);
CompressionCodecs[CompressionTypes.ZSTD] = plugIn(zstd.compress, zstd.decompress);

export const CODECS = {
  gzip: CompressionTypes.GZIP,
  Snappy: CompressionTypes.Snappy,
  LZ4: CompressionTypes.LZ4,
  zstd: CompressionTypes.ZSTD,
};
