import { S3Client } from '@aws-sdk/client-s3';
import { createHash } from 'node:crypto';
import { Agent } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { allowLandings } from './landing-agent.ts';
import type { S3Settings } from './settings.ts';

/** Under the five seconds after which many servers drop an idle connection, which would fail the next write. */
const KEEP_ALIVE_MS = 4000;

interface OutgoingRequest {
  headers: Record<string, string>;
  body?: Uint8Array | string;
}

/** CORTX checks no other digest. Since the signature covers this header, a second pass for SHA-256 is saved. */
function addDigest({ headers, body = '' }: OutgoingRequest): void {
  headers['content-md5'] = createHash('md5').update(body).digest('base64');
  headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
}

const NEEDS_DIGEST = ['PutObjectCommand', 'UploadPartCommand', 'DeleteObjectsCommand'];

/** A client with its own connections, and without those of the SDK's defaults that CORTX refuses. */
export function createClient(settings: S3Settings, hasLandings = false): S3Client {
  const agent = { keepAlive: true, timeout: KEEP_ALIVE_MS, maxSockets: Infinity };
  const [httpAgent, httpsAgent] = [new Agent(agent), new TlsAgent({ ...agent, secureContext: settings.trust })];
  const client = new S3Client({
    endpoint: settings.endpoint,
    forcePathStyle: settings.endpoint !== undefined,
    region: settings.region,
    defaultsMode: 'standard',
    // The SDK would repeat a write whose reply was lost.
    maxAttempts: 1,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    expectContinueHeader: false,
    requestHandler: {
      httpAgent,
      httpsAgent,
      connectionTimeout: settings.connectTimeoutMs,
      socketTimeout: settings.idleTimeoutMs,
    },
  });
  client.middlewareStack.add(
    (next, { commandName = '' }) =>
      (args) => {
        if (NEEDS_DIGEST.includes(commandName)) addDigest(args.request as OutgoingRequest);
        return next(args);
      },
    { step: 'build' },
  );
  if (hasLandings) allowLandings(client, [httpAgent, httpsAgent]);
  return client;
}
