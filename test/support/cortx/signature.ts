// Signature Version 4, written without the SDK so that it can judge the SDK's use.
import { createHash, createHmac } from 'node:crypto';
import { S3Error, Violation, type S3Request } from './messages.ts';

export const ACCESS_KEY = 'AKIAVARVETEST';
export const SECRET_KEY = 'secret-of-the-test-server';

const SKEW_LIMIT_MS = 16 * 60_000;
const AUTHORIZATION = /^AWS4-HMAC-SHA256 Credential=([^/]+)\/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)$/;

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
}

function canonicalRequest({ method, path, query, headers }: S3Request, signedHeaders: string): string {
  const sorted = new URLSearchParams(query);
  sorted.sort();
  return [
    method,
    path,
    [...sorted].map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&'),
    ...signedHeaders.split(';').map((name) => `${name}:${String(headers[name]).replace(/\s+/g, ' ')}`),
    '',
    signedHeaders,
    // CORTX signs whatever this header says, and never compares it with the body.
    headers['x-amz-content-sha256'],
  ].join('\n');
}

/** Any region passes, unless `region` names the one that must be used. */
export function authenticate(request: S3Request, nowMs: number, region?: string): void {
  const [, accessKey, scope, signedHeaders, signature] = AUTHORIZATION.exec(request.headers.authorization ?? '') ?? [];
  if (!scope || !signedHeaders) throw new S3Error(403, 'AccessDenied');
  if (accessKey !== ACCESS_KEY) throw new S3Error(403, 'InvalidAccessKeyId');

  const time = String(request.headers['x-amz-date']);
  const signedMs = Date.parse(time.replace(/^(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  if (!(Math.abs(signedMs - nowMs) < SKEW_LIMIT_MS)) throw new S3Error(403, 'RequestTimeTooSkewed');
  if (region && scope.split('/')[1] !== region) {
    throw new S3Error(400, 'AuthorizationHeaderMalformed', 'Wrong region', { 'x-amz-bucket-region': region });
  }
  if (request.key.includes('+')) throw new Violation(403, 'SignatureDoesNotMatch', 'a key holds a +');

  const digest = createHash('sha256').update(canonicalRequest(request, signedHeaders)).digest('hex');
  const expected = [...scope.split('/'), ['AWS4-HMAC-SHA256', time, scope, digest].join('\n')].reduce<Buffer>(
    (key, text) => createHmac('sha256', key).update(text).digest(),
    Buffer.from(`AWS4${SECRET_KEY}`),
  );
  if (expected.toString('hex') !== signature) throw new S3Error(403, 'SignatureDoesNotMatch');
}
