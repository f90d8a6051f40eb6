import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** The most that one direction of a connection has on its way. */
const WINDOW_BYTES = 4 * 1024 * 1024;
/** A request without a body starts a chunk, since it follows the reply to the last. */
const SEGMENT_READ = /^(GET|HEAD) \S*\/segments\//;

export interface BucketProxy {
  endpoint: string;
  /** Sends a gateway this way. */
  args: string[];
  /** Headers included. */
  bytes: { up: number; down: number };
  /** The reads of segments. */
  readCount: number;
  /** May be changed while nothing is on its way. */
  roundTripMs: number;
}

/** Stands before MinIO on loopback, counts what passes, and makes each round trip longer. */
export async function startBucketProxy(endpoint: string, roundTripMs: number): Promise<BucketProxy> {
  const bytes = { up: 0, down: 0 };
  const later = (step: () => void) => (proxy.roundTripMs > 0 ? setTimeout(step, proxy.roundTripMs / 2) : step());

  function carry(from: Socket, to: Socket, way: keyof typeof bytes): void {
    let heldBytes = 0;
    from.on('error', () => {});
    from.on('close', () => later(() => to.destroySoon()));
    from.on('data', (chunk: Buffer) => {
      bytes[way] += chunk.length;
      if (way === 'up' && SEGMENT_READ.test(chunk.toString('latin1', 0, 200))) proxy.readCount++;
      if ((heldBytes += chunk.length) > WINDOW_BYTES) from.pause();
      later(() => to.write(chunk, () => (heldBytes -= chunk.length) <= WINDOW_BYTES && from.resume()));
    });
  }

  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(endpoint).port), noDelay: true });
    carry(near, far, 'up');
    carry(far, near, 'down');
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const own = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const proxy = { endpoint: own, args: ['--s3-endpoint', own], bytes, readCount: 0, roundTripMs };
  return proxy;
}
