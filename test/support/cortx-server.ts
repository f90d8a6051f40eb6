// An S3 server in memory that is as strict as the strictest CORTX release, going by CORTX's source.
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Bucket } from './cortx/bucket.ts';
import { parseRequest, S3Error, Violation, type Operation, type S3Reply, type S3Request } from './cortx/messages.ts';
import { ACCESS_KEY, authenticate, SECRET_KEY } from './cortx/signature.ts';
import { errorIn200 } from './cortx/uploads.ts';

/**
 * - `lost-request`: the connection ends and nothing is done;
 * - `lost-reply`: the work is done, then the connection ends;
 * - `error-in-200`: nothing is done, and a 200 carries an error;
 * - `short-body`, `stalled-body`: half the reply's body is sent, then the connection ends or falls silent;
 * - `corrupt-request`: a bit of the request's body flips on the way;
 * - a reply: nothing is done, and that is sent.
 */
export type Fault =
  'lost-request' | 'lost-reply' | 'error-in-200' | 'short-body' | 'stalled-body' | 'corrupt-request' | S3Reply;

export function refusal(status: number, code: string, message?: string): S3Reply {
  return new S3Error(status, code, message).toReply();
}

export interface CortxOptions {
  bucket?: string;
  /** Serve https, under a private CA that `env` names. */
  tls?: boolean;
  /** Refuse other regions as AWS does. CORTX takes any. */
  onlyRegion?: string;
}

export interface CortxServer {
  endpoint: string;
  bucket: string;
  /** The AWS variables that a client needs. Without `tls` and `onlyRegion`, every server has the same. */
  env: Record<string, string>;
  /** By key. A test may change them. */
  objects: Map<string, Buffer>;
  /** The keys that have an unfinished upload. */
  openUploads(): string[];
  /** How many of each operation have arrived. */
  requests: Partial<Record<Operation, number>>;
  /** One line for each time that a client broke a rule. */
  violations: string[];
  /** While set, every request's connection is cut. */
  down: boolean;
  /** How far the server's clock is ahead. */
  clockOffsetMs: number;
  /** Called with each request before it is served, which waits for it. */
  onRequest?: (request: S3Request) => Promise<void> | void;
  /** Applies a fault to the next `times` requests for an operation, in place of any set before. */
  failNext(operation: Operation, fault: Fault, times?: number): void;
  stop(): Promise<void>;
}

function send(response: ServerResponse, { status = 200, headers, body = '' }: S3Reply, fault?: Fault): void {
  if (fault === 'lost-reply') return void response.destroy();
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  response.sendDate = false;
  response.writeHead(status, { 'content-length': bytes.length, ...headers });
  if (fault !== 'short-body' && fault !== 'stalled-body') return void response.end(bytes);
  response.write(bytes.subarray(0, bytes.length >> 1), () => fault === 'short-body' && response.destroy());
}

export async function startCortxServer(options: CortxOptions = {}): Promise<CortxServer> {
  const bucket = new Bucket(options.bucket ?? 'varve');
  const faults = new Map<Operation, { fault: Fault; times: number }>();

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = parseRequest(incoming);
    cortx.requests[request.operation] = (cortx.requests[request.operation] ?? 0) + 1;
    await cortx.onRequest?.(request);
    if (cortx.down) return void response.destroy();
    const planned = faults.get(request.operation);
    const fault = planned && planned.times-- > 0 ? planned.fault : undefined;
    if (fault === 'lost-request') return void response.destroy();
    if (fault === 'error-in-200') return send(response, errorIn200(new S3Error(500, 'InternalError')));
    if (typeof fault === 'object') return send(response, fault);
    try {
      authenticate(request, Date.now() + cortx.clockOffsetMs, options.onlyRegion);
      bucket.admit(request);
      const body = Buffer.concat(await incoming.toArray());
      if (fault === 'corrupt-request') body[0]! ^= 1;
      send(response, bucket.answer(request, body), fault);
    } catch (error) {
      if (!(error instanceof S3Error)) throw error;
      if (error instanceof Violation) bucket.violations.push(error.message);
      send(response, error.toReply(), fault);
    }
  }

  const tls = options.tls ? await (await import('./cortx/certificates.ts')).makeCertificates() : undefined;
  const folder = tls && (await mkdtemp(join(tmpdir(), 'varve-ca-')));
  if (folder) await writeFile(join(folder, 'ca.pem'), tls.ca);
  const server = tls ? createTlsServer({ cert: tls.cert, key: tls.key }) : createServer();
  // A client that goes away in the middle of its body ends `serve` with an error.
  server.on('request', (incoming, response) => serve(incoming, response).catch((error) => response.destroy(error)));
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const cortx: CortxServer = {
    endpoint: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    bucket: bucket.name,
    env: {
      AWS_ACCESS_KEY_ID: ACCESS_KEY,
      AWS_SECRET_ACCESS_KEY: SECRET_KEY,
      AWS_SESSION_TOKEN: '',
      AWS_PROFILE: '',
      AWS_REGION: options.onlyRegion ?? 'US',
      AWS_EC2_METADATA_DISABLED: 'true',
      ...(folder && { AWS_CA_BUNDLE: join(folder, 'ca.pem') }),
    },
    objects: bucket.objects.contents,
    openUploads: () => [...bucket.uploads.open.keys()],
    requests: {},
    violations: bucket.violations,
    down: false,
    clockOffsetMs: 0,
    failNext: (operation, fault, times = 1) => void faults.set(operation, { fault, times }),
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      if (folder) await rm(folder, { recursive: true, force: true });
    },
  };
  return cortx;
}
