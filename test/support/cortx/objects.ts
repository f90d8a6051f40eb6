import { md5, S3Error, textsOf, Violation, xml, type S3Reply, type S3Request } from './messages.ts';

const MAX_KEYS = 1000;

/** The finished objects of the one bucket. */
export class Objects {
  readonly contents = new Map<string, Buffer>();
  readonly #etags = new Map<string, string>();
  readonly #violations: string[];

  constructor(violations: string[]) {
    this.#violations = violations;
  }

  put(key: string, bytes: Buffer, etag: string): S3Reply {
    if (this.contents.has(key)) this.#violations.push('an object was overwritten');
    this.contents.set(key, bytes);
    this.#etags.set(key, etag);
    return { headers: { etag } };
  }

  get({ key, headers: { range } }: S3Request): S3Reply {
    const bytes = this.contents.get(key);
    if (!bytes) throw new S3Error(404, 'NoSuchKey');
    const etag = this.#etags.get(key) ?? `"${md5(bytes).toString('hex')}"`;
    const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(range ?? '') ?? [];
    if (!from && !to) return { headers: { etag }, body: bytes };

    const first = from ? Number(from) : bytes.length - Number(to);
    if (first < 0) throw new Violation(416, 'InvalidRange', 'a suffix range is longer than its object');
    if (first >= bytes.length) throw new S3Error(416, 'InvalidRange');
    const last = Math.min(from && to ? Number(to) : Infinity, bytes.length - 1);
    const headers = { etag, 'content-range': `bytes ${first}-${last}/${bytes.length}` };
    return { status: 206, headers, body: bytes.subarray(first, last + 1) };
  }

  list({ bucket, query }: S3Request): S3Reply {
    const prefix = query.get('prefix') ?? '';
    const after =
      Buffer.from(query.get('continuation-token') ?? '', 'base64').toString() || (query.get('start-after') ?? '');
    const keys = [...this.contents.keys()].filter((key) => key.startsWith(prefix) && key > after).sort();
    const page = keys.slice(0, Math.min(Number(query.get('max-keys') ?? MAX_KEYS), MAX_KEYS));
    const isTruncated = page.length < keys.length;
    const body = xml('ListBucketResult', {
      Name: bucket,
      KeyCount: page.length,
      IsTruncated: isTruncated,
      NextContinuationToken: isTruncated ? Buffer.from(page.at(-1) ?? after).toString('base64') : undefined,
      Contents: page.map((key) => ({ Key: key, Size: this.contents.get(key)!.length })),
    });
    return { body };
  }

  delete(key: string): S3Reply {
    this.contents.delete(key);
    this.#etags.delete(key);
    return { status: 204 };
  }

  deleteMany({ headers }: S3Request, body: Buffer): S3Reply {
    if (!headers['content-md5']) throw new Violation(400, 'BadDigest', 'DeleteObjects has no Content-MD5');
    const keys = textsOf(body, 'Key');
    if (keys.length > MAX_KEYS) throw new Violation(400, 'MaxMessageLengthExceeded', 'DeleteObjects has too many keys');
    for (const key of keys) this.delete(key);
    return { body: xml('DeleteResult', { Deleted: keys.map((key) => ({ Key: key })) }) };
  }
}
