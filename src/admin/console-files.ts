// The console's own files. They say nothing about the broker, so anybody may have them, also by a link from elsewhere.
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { VarveError } from '../system/errors.ts';

// The same folder whether this file runs from src or from dist.
const FOLDER = new URL('../../dist/console/', import.meta.url);

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html' }],
  ['/console/main.js', { name: 'main.js', type: 'text/javascript' }],
  ['/console/main.css', { name: 'main.css', type: 'text/css' }],
  ['/console/icon.svg', { name: 'icon.svg', type: 'image/svg+xml' }],
]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy allowed, the browser refuses every way of turning a string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

/** One copy of each, however many are reading it slowly. */
const contents = new Map<string, Buffer>();

export function pathOfRead({ method, url = '' }: IncomingMessage): string {
  return method === 'GET' || method === 'HEAD' ? url.split('?', 1)[0]! : '';
}

export function isConsoleFile(request: IncomingMessage): boolean {
  return FILES.has(pathOfRead(request));
}

export async function sendConsoleFile(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { name, type } = FILES.get(pathOfRead(request))!;
  const content =
    contents.get(name) ??
    (await readFile(new URL(name, FOLDER)).catch((cause: unknown) => {
      throw new VarveError('unavailable', 'The console is not built. Run "npm run build".', { cause });
    }));
  contents.set(name, content);
  response.writeHead(200, { ...HEADERS, 'content-type': `${type}; charset=utf-8`, 'content-length': content.length });
  response.end(content);
}
