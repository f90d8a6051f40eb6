// What MinIO gives to a program that does nothing but PUT or GET, with the broker's own S3 client.
import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { randomBytes, randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { StoredObject } from '../../src/offload/object-store.ts';
import { createClient } from '../../src/offload/stores/s3/client.ts';
import { S3Store } from '../../src/offload/stores/s3/s3-store.ts';
import { loadSettings } from '../../src/offload/stores/s3/settings.ts';
import { PART_BYTES } from '../../src/offload/stores/s3/sources.ts';
import type { Minio } from '../services/minio.ts';

export const PUTS_AT_ONCE = [2, 4, 8];
export const GET_BYTES = 8 * 1024 * 1024;

/** Repeats a step, which returns its bytes, in several lanes. Returns the bytes of all. */
async function repeat(length: number, seconds: number, step: () => Promise<number>): Promise<number> {
  const endMs = performance.now() + seconds * 1000;
  let totalBytes = 0;
  async function runLane(): Promise<void> {
    while (performance.now() < endMs) await step().then((sizeBytes) => (totalBytes += sizeBytes));
  }
  await Promise.all(Array.from({ length }, runLane));
  return totalBytes;
}

function rangesOf({ key, sizeBytes }: StoredObject) {
  return Array.from({ length: Math.floor(sizeBytes / GET_BYTES) }, (_, index) => ({ key, at: index * GET_BYTES }));
}

export async function openPlainBucket(minio: Minio, archiveUrl: string, endpoint = minio.endpoint) {
  Object.assign(process.env, minio.env);
  const { host: Bucket, pathname } = new URL(archiveUrl);
  const prefix = pathname.length > 1 ? `${pathname.slice(1)}/` : '';
  const settings = await loadSettings({ bucket: Bucket, prefix, endpoint });
  const [client, store] = [createClient(settings), new S3Store(settings)];
  const Body = randomBytes(PART_BYTES);
  let ranges: ReturnType<typeof rangesOf> | undefined;
  const spare: ArrayBuffer[] = [];
  let getCount = 0;

  async function putOne(): Promise<number> {
    await client.send(new PutObjectCommand({ Bucket, Key: `plain/${randomUUID()}`, Body }));
    return Body.length;
  }

  async function getByStore(): Promise<number> {
    const { key, at } = ranges![getCount++ % ranges!.length]!;
    const bytes = await store.get(key, at, GET_BYTES, spare.pop() ?? new ArrayBuffer(GET_BYTES));
    spare.push(bytes.buffer as ArrayBuffer);
    return bytes.length;
  }

  async function getBySdk(): Promise<number> {
    const { key, at } = ranges![getCount++ % ranges!.length]!;
    const Range = `bytes=${at}-${at + GET_BYTES - 1}`;
    const reply = await client.send(new GetObjectCommand({ Bucket, Key: prefix + key, Range }));
    await finished((reply.Body as Readable).resume());
    return reply.ContentLength!;
  }

  return {
    store,
    put: (atOnce: number, seconds: number) => repeat(atOnce, seconds, putOne),
    /** Goes round the archive's segments, and drops what it gets. The broker's store spares the SDK's copies. */
    async get(by: 'SDK' | 'store', atOnce: number, seconds: number) {
      ranges ??= (await store.list('segments/')).flatMap(rangesOf);
      return repeat(atOnce, seconds, by === 'SDK' ? getBySdk : getByStore);
    },
  };
}
