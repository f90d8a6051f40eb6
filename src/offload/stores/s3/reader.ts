import { GetObjectCommand, ListObjectsV2Command, type GetObjectCommandOutput } from '@aws-sdk/client-s3';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { VarveError } from '../../../system/errors.ts';
import { memoryOf, type Destination, type StoredObject } from '../../object-store.ts';
import { objectTooShort } from '../failures.ts';
import { isKey } from '../keys.ts';
import { ForeignReply, objectName, replyStatus } from './explain.ts';
import { LANDING } from './landing-agent.ts';
import type { Pool } from './pool.ts';
import type { S3Settings } from './settings.ts';

const PAGE_KEYS = 1000;
const RANGE_NOT_SATISFIABLE = 416;

/** Where a reply's bytes lie in the object. A server may leave the range out when it sends the whole object. */
function rangeOf(reply: GetObjectCommandOutput): { start: number; end: number } {
  const [, first, last] = /^bytes (\d+)-(\d+)\//.exec(reply.ContentRange ?? '') ?? [];
  if (first) return { start: Number(first), end: Number(last) + 1 };
  if (!reply.ETag || reply.ContentLength === undefined) throw new ForeignReply();
  return { start: 0, end: reply.ContentLength };
}

async function readBody(body: Readable, bytes: Uint8Array, name: string): Promise<void> {
  const sizeBytes = bytes.length;
  let receivedBytes = 0;
  body.on('data', (chunk: Buffer) => {
    if (receivedBytes + chunk.length > sizeBytes) body.destroy(new ForeignReply());
    else receivedBytes += chunk.copy(bytes, receivedBytes);
  });
  await finished(body);
  if (receivedBytes === sizeBytes) return;
  throw new VarveError('unavailable', `The download of ${name} ended early. If this lasts, check the server's log.`);
}

/** The requests that change nothing. */
export class Reader {
  readonly #settings: S3Settings;
  readonly #pool: Pool;

  constructor(settings: S3Settings, pool: Pool) {
    this.#settings = settings;
    this.#pool = pool;
  }

  /** `sizeBytes` is at least 1. */
  get(key: string, position: number, sizeBytes: number, into?: Destination): Promise<Uint8Array> {
    const { bucket, prefix } = this.#settings;
    const name = objectName(this.#settings, key);
    const end = position + sizeBytes;
    const input = { Bucket: bucket, Key: prefix + key, Range: `bytes=${position}-${end - 1}` };
    return this.#pool.retrying({ permission: 'GetObject', key }, async (client, options) => {
      // Without memory at hand, none is taken before the object has proved to be that long.
      const landing = into && { bytes: memoryOf(into, sizeBytes), isFilled: false };
      const landed = { ...input, [LANDING]: landing };
      const reply = await client.send(new GetObjectCommand(landed), options).catch((error) => {
        throw replyStatus(error) === RANGE_NOT_SATISFIABLE ? objectTooShort(name, end) : error;
      });
      const range = rangeOf(reply);
      if (range.end < end) throw objectTooShort(name, end);
      if (range.start !== position || range.end !== end) {
        throw new VarveError('usage', `A ranged read of ${name} got other bytes. Let any proxy pass Range headers on.`);
      }
      const bytes = memoryOf(into, sizeBytes);
      await readBody(reply.Body as Readable, bytes.subarray(landing?.isFilled ? sizeBytes : 0), name);
      return bytes;
    });
  }

  /** Asks with GET, because a refusal of HEAD has no body to say why. */
  exists(key: string): Promise<boolean> {
    return this.get(key, 0, 1).then(
      () => true,
      (error: VarveError) => {
        if (error.kind !== 'missing' && error.kind !== 'damaged') throw error;
        // An empty object ends before its first byte.
        return error.kind === 'damaged';
      },
    );
  }

  async list(keyPrefix: string, limit: number, after: string): Promise<StoredObject[]> {
    const { bucket, prefix } = this.#settings;
    const found: StoredObject[] = [];
    let token: string | undefined;
    do {
      const MaxKeys = Math.min(Math.max(limit - found.length, 1), PAGE_KEYS);
      const from = token || !after ? { ContinuationToken: token } : { StartAfter: prefix + after };
      const input = { Bucket: bucket, Prefix: prefix + keyPrefix, MaxKeys, ...from };
      const page = await this.#pool.retrying({ permission: 'ListBucket', key: keyPrefix }, async (client, options) => {
        const reply = await client.send(new ListObjectsV2Command(input), options);
        const leadsOn = reply.NextContinuationToken && reply.NextContinuationToken !== token;
        // Taking such a reply for the end of the listing would hide objects from a restore.
        if (reply.IsTruncated === undefined || (reply.IsTruncated && !leadsOn)) throw new ForeignReply();
        return reply;
      });
      for (const { Key = '', Size = 0 } of page.Contents ?? []) {
        // Not ours: web consoles, for one, leave an object named `folder/` behind.
        if (isKey(Key.slice(prefix.length))) found.push({ key: Key.slice(prefix.length), sizeBytes: Size });
      }
      token = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (token && found.length < limit);
    return found.slice(0, limit);
  }
}
