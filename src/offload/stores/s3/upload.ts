import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  PutObjectCommand,
  UploadPartCommand,
  type CompletedPart,
} from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { VarveError } from '../../../system/errors.ts';
import { ForeignReply, objectName, refusedWith, replyStatus, type Action } from './explain.ts';
import type { Pool } from './pool.ts';
import { abortUploads } from './remove.ts';
import type { S3Settings } from './settings.ts';
import { PARALLEL_PARTS, PART_BYTES, type Source } from './sources.ts';

const MAX_PARTS = 10_000;

function required(field: string | undefined): string {
  if (!field) throw new ForeignReply();
  return field;
}

/**
 * One attempt to store an object under a key that holds nothing. The request that makes the object appear is never
 * repeated, since CORTX replaces an object by deleting it first; when its outcome is in doubt, HEAD settles it.
 */
export class Upload {
  readonly #settings: S3Settings;
  readonly #pool: Pool;
  readonly #key: string;
  readonly #source: Source;
  readonly #object: { Bucket: string; Key: string };
  readonly #action: Action;

  constructor(settings: S3Settings, pool: Pool, key: string, source: Source) {
    this.#settings = settings;
    this.#pool = pool;
    this.#key = key;
    this.#source = source;
    this.#object = { Bucket: settings.bucket, Key: settings.prefix + key };
    this.#action = { permission: 'PutObject', key };
  }

  async run(): Promise<void> {
    const partCount = Math.ceil(this.#source.sizeBytes / PART_BYTES);
    if (partCount > MAX_PARTS) {
      throw new VarveError(
        'usage',
        `${this.#key} is over the ${MAX_PARTS * PART_BYTES} bytes that an object can hold.`,
      );
    }
    if (partCount <= 1) return this.#putWhole().catch((error) => this.#unlessStored(error));
    try {
      await this.#putInParts(partCount);
    } catch (error) {
      // If this fails too, deleting the key does the same later.
      await abortUploads(this.#settings, this.#pool, this.#key).catch(() => {});
      throw error;
    }
  }

  #putWhole(): Promise<void> {
    return this.#source.withPart(0, (Body) =>
      this.#pool.atMostOnce(this.#action, async (client, options) => {
        required((await client.send(new PutObjectCommand({ ...this.#object, Body }), options)).ETag);
      }),
    );
  }

  async #putInParts(partCount: number): Promise<void> {
    const UploadId = await this.#pool.atMostOnce(this.#action, async (client, options) =>
      required((await client.send(new CreateMultipartUploadCommand(this.#object), options)).UploadId),
    );
    const input = { ...this.#object, UploadId, MultipartUpload: { Parts: await this.#putParts(UploadId, partCount) } };
    try {
      await this.#pool.atMostOnce(this.#action, async (client, options) => {
        const reply = await client.send(new CompleteMultipartUploadCommand(input), options);
        // CORTX can put an error in a 200, in a form that the SDK takes for success.
        if (!reply.ETag) throw refusedWith(undefined, 'the upload was not completed');
      });
    } catch (error) {
      return this.#unlessStored(error);
    }
    if (!(await this.#isStored())) {
      const name = objectName(this.#settings, this.#key);
      throw new VarveError(
        'unavailable',
        `The server took ${name} but does not hold all of it. Check the server's log.`,
      );
    }
  }

  async #putParts(uploadId: string, partCount: number): Promise<CompletedPart[]> {
    // CORTX turns the others away until it has the first.
    const first = await this.#putPart(uploadId, 0);
    const limit = pLimit(PARALLEL_PARTS);
    let failure: Error | undefined;
    const rest = Array.from({ length: partCount - 1 }, (_, index) =>
      limit(async () => {
        if (failure) throw failure;
        return this.#putPart(uploadId, index + 1).catch((error: Error) => Promise.reject((failure ??= error)));
      }),
    );
    // A part that is still on its way could outlive the abort that follows a failure.
    await Promise.allSettled(rest);
    return [first, ...(await Promise.all(rest))];
  }

  #putPart(UploadId: string, index: number): Promise<CompletedPart> {
    const PartNumber = index + 1;
    return this.#source.withPart(index, (Body) =>
      this.#pool.retrying(this.#action, async (client, options) => {
        const reply = await client.send(
          new UploadPartCommand({ ...this.#object, UploadId, PartNumber, Body }),
          options,
        );
        return { PartNumber, ETag: required(reply.ETag) };
      }),
    );
  }

  /** Throws `error`, unless the write worked and only its reply was lost. */
  async #unlessStored(error: unknown): Promise<void> {
    if (!(await this.#isStored().catch(() => false))) throw error;
  }

  #isStored(): Promise<boolean> {
    return this.#pool.retrying({ permission: 'GetObject', key: this.#key }, async (client, options) => {
      const reply = await client.send(new HeadObjectCommand(this.#object), options).catch((error) => {
        if (replyStatus(error) !== 404) throw error;
      });
      return reply?.ETag !== undefined && reply.ContentLength === this.#source.sizeBytes;
    });
  }
}
