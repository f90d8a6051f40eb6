import { randomUUID } from 'node:crypto';
import { md5, S3Error, textsOf, Violation, xml, type S3Reply, type S3Request } from './messages.ts';
import type { Objects } from './objects.ts';

const MIB = 1024 * 1024;
/** From this many parts, CORTX sends the status of Complete before it knows the outcome. */
const EARLY_STATUS_PARTS = 30;

interface Upload {
  id: string;
  parts: Map<number, { bytes: Buffer; etag: string }>;
}

/** The newline at the end keeps the SDK from seeing the error. */
export function errorIn200(error: S3Error): S3Reply {
  return { body: `${error.toReply().body}\n` };
}

function faultOf({ parts }: Upload, body: Buffer): Violation | undefined {
  const etags = textsOf(body, 'ETag');
  const numbers = textsOf(body, 'PartNumber').map(Number);
  const isInOrder = numbers.every((number, index) => number === index + 1 && parts.get(number)?.etag === etags[index]);
  if (!isInOrder || numbers.length !== parts.size || parts.size === 0) {
    return new Violation(400, 'InvalidPart', 'the parts are not numbered 1 to N');
  }
  const sizes = numbers.map((number) => parts.get(number)!.bytes.length).slice(0, -1);
  if (sizes.some((size) => size < 5 * MIB)) return new Violation(400, 'EntityTooSmall', 'a part is under 5 MiB');
  if (sizes.some((size) => size !== sizes[0])) return new Violation(403, 'InvalidObjectState', 'the parts are unequal');
}

/** The multipart uploads of the one bucket. */
export class Uploads {
  /** By key. */
  readonly open = new Map<string, Upload>();
  readonly #completedIds = new Set<string>();
  readonly #objects: Objects;
  readonly #violations: string[];

  constructor(objects: Objects, violations: string[]) {
    this.#objects = objects;
    this.#violations = violations;
  }

  create({ bucket, key }: S3Request): S3Reply {
    if (this.open.has(key)) throw new Violation(403, 'InvalidObjectState', 'a key has a second open upload');
    const id = randomUUID();
    this.open.set(key, { id, parts: new Map() });
    return { body: xml('InitiateMultipartUploadResult', { Bucket: bucket, Key: key, UploadId: id }) };
  }

  /** What CORTX decides before it reads a part's body. */
  admitPart(request: S3Request): void {
    const { parts } = this.#find(request);
    if (request.query.get('partNumber') !== '1') {
      if (!parts.has(1)) throw new Violation(503, 'ServiceUnavailable', 'part 1 is not first', { 'retry-after': '1' });
    } else if (Number(request.headers['content-length']) % MIB !== 0) {
      throw new Violation(400, 'InvalidPartSize', 'part 1 is not a multiple of 1 MiB');
    }
  }

  putPart(request: S3Request, bytes: Buffer, etag: string): S3Reply {
    this.#find(request).parts.set(Number(request.query.get('partNumber')), { bytes, etag });
    return { headers: { etag } };
  }

  complete(request: S3Request, body: Buffer): S3Reply {
    if (this.#completedIds.has(request.query.get('uploadId')!)) {
      throw new Violation(403, 'InvalidObjectState', 'Complete was repeated');
    }
    const upload = this.#find(request);
    const fault = faultOf(upload, body);
    if (fault) {
      if (fault.code === 'InvalidObjectState') this.open.delete(request.key);
      if (upload.parts.size < EARLY_STATUS_PARTS) throw fault;
      this.#violations.push(fault.message);
      return errorIn200(fault);
    }
    const parts = Array.from({ length: upload.parts.size }, (_, index) => upload.parts.get(index + 1)!);
    const etag = `"${md5(parts.map((part) => part.etag).join()).toString('hex')}-${parts.length}"`;
    this.#objects.put(request.key, Buffer.concat(parts.map((part) => part.bytes)), etag);
    this.open.delete(request.key);
    this.#completedIds.add(upload.id);
    return { body: xml('CompleteMultipartUploadResult', { Bucket: request.bucket, Key: request.key, ETag: etag }) };
  }

  abort(request: S3Request): S3Reply {
    this.#find(request);
    this.open.delete(request.key);
    return { status: 204 };
  }

  list({ bucket, query }: S3Request): S3Reply {
    const uploads = [...this.open]
      .filter(([key]) => key.startsWith(query.get('prefix') ?? ''))
      .map(([key, { id }]) => ({ Key: key, UploadId: id }));
    return { body: xml('ListMultipartUploadsResult', { Bucket: bucket, IsTruncated: false, Upload: uploads }) };
  }

  #find({ key, query }: S3Request): Upload {
    const upload = this.open.get(key);
    if (upload?.id !== query.get('uploadId')) throw new S3Error(404, 'NoSuchUpload');
    return upload;
  }
}
