import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';

export type Operation =
  | 'PutObject'
  | 'CopyObject'
  | 'GetObject'
  | 'HeadObject'
  | 'DeleteObject'
  | 'DeleteObjects'
  | 'ListObjectsV2'
  | 'CreateMultipartUpload'
  | 'UploadPart'
  | 'CompleteMultipartUpload'
  | 'AbortMultipartUpload'
  | 'ListMultipartUploads'
  | 'Other';

export interface S3Request {
  operation: Operation;
  method: string;
  /** As it was sent, and so as it was signed. */
  path: string;
  bucket: string;
  key: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
}

export interface S3Reply {
  status?: number;
  headers?: Record<string, string | number>;
  body?: Buffer | string;
}

export class S3Error extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: Record<string, string>;

  constructor(status: number, code: string, message = code, headers = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }

  toReply(): S3Reply {
    return {
      status: this.status,
      headers: this.headers,
      body: xml('Error', { Code: this.code, Message: this.message }),
    };
  }
}

/** A refusal that a client which keeps to CORTX's rules never meets. The message names the rule. */
export class Violation extends S3Error {}

function operationOf(method: string, key: string, query: URLSearchParams, headers: IncomingHttpHeaders): Operation {
  if (headers['x-amz-copy-source']) return 'CopyObject';
  const subresource = ['uploadId', 'uploads', 'delete', 'list-type'].find((name) => query.has(name));
  const operations: Record<string, Operation> = {
    'PUT object': 'PutObject',
    'GET object': 'GetObject',
    'HEAD object': 'HeadObject',
    'DELETE object': 'DeleteObject',
    'POST object uploads': 'CreateMultipartUpload',
    'PUT object uploadId': 'UploadPart',
    'POST object uploadId': 'CompleteMultipartUpload',
    'DELETE object uploadId': 'AbortMultipartUpload',
    'POST bucket delete': 'DeleteObjects',
    'GET bucket list-type': 'ListObjectsV2',
    'GET bucket uploads': 'ListMultipartUploads',
  };
  return operations[`${method} ${key ? 'object' : 'bucket'} ${subresource ?? ''}`.trim()] ?? 'Other';
}

export function parseRequest({ method = '', url = '', headers }: IncomingMessage): S3Request {
  const [path = '', search] = url.split('?');
  const [, bucket = '', ...names] = decodeURIComponent(path).split('/');
  const key = names.join('/');
  const query = new URLSearchParams(search);
  return { operation: operationOf(method, key, query, headers), method, path, bucket, key, query, headers };
}

interface Fields {
  [name: string]: string | number | boolean | undefined | Fields[];
}

function elements(fields: Fields): string {
  return Object.entries(fields)
    .flatMap(([name, value]) => {
      if (value === undefined) return [];
      const escaped = () => String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
      return (Array.isArray(value) ? value.map(elements) : [escaped()]).map((text) => `<${name}>${text}</${name}>`);
    })
    .join('');
}

export function xml(root: string, fields: Fields): string {
  return `<?xml version="1.0" encoding="UTF-8"?>\n${elements({ [root]: [fields] })}`;
}

/** The text of each element of this name, in order. */
export function textsOf(body: Buffer, name: string): string[] {
  const matches = body.toString().matchAll(new RegExp(`<${name}>(.*?)</${name}>`, 'g'));
  return [...matches].map((match) => match[1]!.replaceAll('&quot;', '"'));
}

export function md5(bytes: Buffer | string): Buffer {
  return createHash('md5').update(bytes).digest();
}
