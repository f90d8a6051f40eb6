import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { VarveError } from '../../system/errors.ts';
import { isKey, KEY_RULE } from './keys.ts';

export interface BucketUrl {
  bucket: string;
  /** Empty, or ends in a slash. */
  prefix: string;
}

/** Wider than AWS's rule for new buckets, since old buckets and other servers allow more. */
const BUCKET_NAME = /^[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9]$/;

/** People put keys into URLs, so a message leaves out everything before an `@`. */
function refuse(subject: string, text: string, reason: string): never {
  throw new VarveError('usage', `The ${subject} '${text.replace(/^(\w+:\/\/)?.*@/s, '$1…@')}' ${reason}`);
}

const KEYS_IN_URL = 'must not hold keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.';

function parseBucketUrl(text: string): BucketUrl {
  if (/^s3:\/\/[^/]*:.*@/is.test(text)) refuse('archive URL', text, KEYS_IN_URL);
  const [bucket = '', ...names] = text.slice('s3://'.length).split('/');
  if (!BUCKET_NAME.test(bucket)) {
    refuse(
      'archive URL',
      text,
      'does not start with a bucket name. Write s3://bucket/prefix, and give a server with --s3-endpoint.',
    );
  }
  const path = names.filter(Boolean).join('/');
  if (path && !isKey(path)) refuse('archive URL', text, `has a prefix that not every S3 server can store. ${KEY_RULE}`);
  return { bucket, prefix: path && `${path}/` };
}

function parseFolderUrl(text: string): string {
  if (/[?#]/.test(text)) refuse('archive URL', text, "holds a '?' or a '#'. In a path, write them as %3F and %23.");
  try {
    return resolve(fileURLToPath(text));
  } catch {
    refuse('archive URL', text, "is not an absolute path on this machine. Write file:///path, with a '%' as %25.");
  }
}

export function parseArchiveUrl(text: string): BucketUrl | { folder: string } {
  if (/^s3:\/\//i.test(text)) return parseBucketUrl(text);
  if (/^file:\/\/./i.test(text)) return { folder: parseFolderUrl(text) };
  refuse('archive URL', text, 'must be s3://bucket/prefix or file:///path.');
}

export function formatBucketUrl({ bucket, prefix }: BucketUrl): string {
  return `s3://${bucket}/${prefix}`.slice(0, -1);
}

/** The one spelling of an archive's URL, so that two of them can be compared. It ends without a slash. */
export function normalizeArchiveUrl(text: string): string {
  const parsed = parseArchiveUrl(text);
  return 'folder' in parsed ? pathToFileURL(parsed.folder).href : formatBucketUrl(parsed);
}

export function normalizeEndpoint(text: string): string {
  if (text.includes('@')) refuse('S3 endpoint', text, KEYS_IN_URL);
  if (!/^https?:\/\/[^?#]+$/i.test(text) || !URL.canParse(text)) {
    refuse('S3 endpoint', text, 'must be a URL such as https://s3.example.com or http://127.0.0.1:9000.');
  }
  return new URL(text).href.replace(/\/+$/, '');
}
