// TLS in front of the HTTP server. It is the Kafka ports' own, so certificates and identities are the same on all.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import { startTls, type TlsTerms } from '../gateway/tls-gate.ts';
import { closingReply } from './closing-reply.ts';

const HANDSHAKE_RECORD = 0x16;
const NOT_HTTPS = closingReply(
  '400 Bad Request',
  'usage',
  'This admin port speaks HTTPS. Use https:// in its URL, or add --tls.',
);

/** Call it on a new server. Gives the principals of the connections that came with a certificate. */
export function serveHttps(
  server: Server,
  terms: TlsTerms,
  handshakeMs: number,
  logger: Logger,
): WeakMap<Socket, string | undefined> {
  const principals = new WeakMap<Socket, string | undefined>();
  const [serveHttp] = server.listeners('connection') as ((socket: Socket) => void)[];
  server.removeAllListeners('connection').on('connection', (accepted: Socket) => {
    const client = accepted.remoteAddress;
    const deadline = setTimeout(() => accepted.destroy(), handshakeMs);
    accepted.on('error', () => accepted.destroy()).once('close', () => clearTimeout(deadline));
    accepted.once('readable', () => {
      const first = accepted.read() as Buffer | null;
      if (!first) return void accepted.destroy();
      if (first[0] !== HANDSHAKE_RECORD) return void accepted.end(NOT_HTTPS).resume();
      accepted.unshift(first);
      startTls(accepted, terms, {
        onSecure(socket, principal) {
          clearTimeout(deadline);
          principals.set(socket, principal);
          serveHttp!.call(server, socket);
        },
        onRefused: (cause) => logger.debug({ client }, `The admin port refused a client: ${cause}`),
      });
    });
  });
  return principals;
}
