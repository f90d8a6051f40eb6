import { AbortMultipartUploadCommand, DeleteObjectsCommand, ListMultipartUploadsCommand } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { refusedWith, replyStatus } from './explain.ts';
import type { Pool } from './pool.ts';
import type { S3Settings } from './settings.ts';

const KEYS_PER_DELETE = 1000;
/** Leaves most of the pool to uploads. */
const PARALLEL_KEYS = 4;

/** Asks the server for the ids, since the reply that named one may have been lost. */
export async function abortUploads({ bucket, prefix }: S3Settings, pool: Pool, key: string): Promise<void> {
  // MinIO lists uploads only for a whole key. Elsewhere that key sorts first, so one page is enough.
  const object = { Bucket: bucket, Key: prefix + key };
  const { Uploads = [] } = await pool.retrying({ permission: 'ListBucketMultipartUploads', key }, (client, options) =>
    client.send(new ListMultipartUploadsCommand({ Bucket: bucket, Prefix: object.Key }), options),
  );
  for (const { UploadId } of Uploads.filter(({ Key }) => Key === object.Key)) {
    await pool.retrying({ permission: 'AbortMultipartUpload', key }, (client, options) =>
      client.send(new AbortMultipartUploadCommand({ ...object, UploadId }), options).catch((error) => {
        if (replyStatus(error) !== 404) throw error;
      }),
    );
  }
}

export async function removeObjects(settings: S3Settings, pool: Pool, keys: string[]): Promise<void> {
  const limit = pLimit(PARALLEL_KEYS);
  for (let start = 0; start < keys.length; start += KEYS_PER_DELETE) {
    const batch = keys.slice(start, start + KEYS_PER_DELETE);
    // Uploads first, so that none can become an object after its key was deleted.
    const aborts = batch.map((key) => limit(abortUploads, settings, pool, key));
    await Promise.all(aborts).finally(() => limit.clearQueue());

    const Delete = { Quiet: true, Objects: batch.map((key) => ({ Key: settings.prefix + key })) };
    await pool.retrying({ permission: 'DeleteObject' }, async (client, options) => {
      const { Errors } = await client.send(new DeleteObjectsCommand({ Bucket: settings.bucket, Delete }), options);
      const refusal = Errors?.find(({ Code }) => Code !== 'NoSuchKey');
      if (refusal) throw refusedWith(refusal.Code, refusal.Message);
    });
  }
}
