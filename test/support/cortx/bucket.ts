import { md5, S3Error, Violation, type S3Reply, type S3Request } from './messages.ts';
import { Objects } from './objects.ts';
import { Uploads } from './uploads.ts';

export class Bucket {
  /** Each rule that a client broke, whether the request was refused or only unwise. */
  readonly violations: string[] = [];
  readonly objects = new Objects(this.violations);
  readonly uploads = new Uploads(this.objects, this.violations);
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  /** What is decided from the headers alone. */
  admit(request: S3Request): void {
    const { operation, headers } = request;
    if (headers.host?.startsWith(`${this.name}.`)) throw new Violation(404, 'NoSuchBucket', 'a virtual host was used');
    if (request.bucket !== this.name) throw new S3Error(404, 'NoSuchBucket');
    if (operation === 'CopyObject') throw new Violation(501, 'NotImplemented', 'CopyObject was used');
    if (headers['if-match'] || headers['if-none-match']) this.violations.push('a condition was relied on');
    if (operation !== 'PutObject' && operation !== 'UploadPart') return;

    if (headers['x-amz-trailer'] || !headers['content-length']) {
      throw new Violation(411, 'MissingContentLength', 'a body has a trailing checksum or no length');
    }
    if (!headers['content-md5']) this.violations.push('a body has no Content-MD5');
    if (operation === 'UploadPart') this.uploads.admitPart(request);
  }

  answer(request: S3Request, body: Buffer): S3Reply {
    const digest = md5(body);
    const claimed = request.headers['content-md5'];
    if (claimed && claimed !== digest.toString('base64')) throw new S3Error(400, 'BadDigest');
    const etag = `"${digest.toString('hex')}"`;
    switch (request.operation) {
      case 'PutObject':
        return this.objects.put(request.key, body, etag);
      case 'GetObject':
      case 'HeadObject':
        return this.objects.get(request);
      case 'ListObjectsV2':
        return this.objects.list(request);
      case 'DeleteObject':
        return this.objects.delete(request.key);
      case 'DeleteObjects':
        return this.objects.deleteMany(request, body);
      case 'CreateMultipartUpload':
        return this.uploads.create(request);
      case 'UploadPart':
        return this.uploads.putPart(request, body, etag);
      case 'CompleteMultipartUpload':
        return this.uploads.complete(request, body);
      case 'AbortMultipartUpload':
        return this.uploads.abort(request);
      case 'ListMultipartUploads':
        return this.uploads.list(request);
      default:
        throw new Violation(501, 'NotImplemented', 'an operation is not served');
    }
  }
}
