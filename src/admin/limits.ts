// What one client, or all of them, can make the admin port hold.
import type { IncomingMessage, Server, ServerOptions, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { isLoopback } from '../system/address.ts';
import { systemCode } from '../system/errors.ts';
import { formatSize } from '../system/format.ts';
import { closingReply } from './closing-reply.ts';

export const ADMIN_LIMITS = {
  /** From other machines, and again from this one, so that a flood cannot keep its operator out. */
  connections: 512,
  connectionsPerHost: 128,
  /** Sent on one connection, and not yet answered. */
  pipelinedRequests: 16,
  /** With the URL. Room for a long group id or a large bearer token, also in a WebSocket's greeting. */
  headerBytes: 32 * 1024,
  /** For a TLS handshake, and then for each whole request. */
  requestMs: 10_000,
  /** For a client that does not read its reply. */
  stalledMs: 60_000,
  /** WebSockets that have signed in. An administrator may take them all. */
  sockets: 64,
  socketsPerUser: 8,
};

const TOO_SLOW = closingReply('408 Request Timeout', 'usage', 'The request did not arrive in time. Send it again.');
const NOT_HTTP = closingReply('400 Bad Request', 'usage', 'This is not HTTP. Kafka clients connect to --port.');

export type AdminLimits = typeof ADMIN_LIMITS;

export function serverOptions({ headerBytes, requestMs }: AdminLimits): ServerOptions & { handshakeTimeout: number } {
  return {
    maxHeaderSize: headerBytes,
    handshakeTimeout: requestMs,
    headersTimeout: requestMs,
    requestTimeout: requestMs,
    connectionsCheckingInterval: Math.ceil(requestMs / 2),
  };
}

/** Returns a function that closes them all, also those in a TLS handshake. */
export function limitConnections(server: Server, limits: AdminLimits): () => void {
  const [local, remote] = [new Set<Socket>(), new Set<Socket>()];
  const perHost = new Map<string, number>();
  server.on('connection', (socket: Socket) => {
    const host = socket.remoteAddress ?? '';
    const pool = isLoopback(host) ? local : remote;
    const count = perHost.get(host) ?? 0;
    if (pool.size >= limits.connections || count >= limits.connectionsPerHost) return void socket.destroy();
    pool.add(socket);
    perHost.set(host, count + 1);
    socket.once('close', () => {
      pool.delete(socket);
      const left = perHost.get(host)! - 1;
      if (left > 0) perHost.set(host, left);
      else perHost.delete(host);
    });
  });
  return () => [...local, ...remote].forEach((socket) => socket.destroy());
}

/** Node's own refusals have no body, so a command or the console would take them for a port that is not Varve's. */
export function explainRefusals(server: Server, { headerBytes, requestMs }: AdminLimits): void {
  const tooLong =
    `The URL and the headers take more than ${formatSize(headerBytes)}. ` +
    "For a group whose id is that long, use Kafka's tools. Otherwise send a shorter token, or fewer cookies.";
  server.on('clientError', (error: Error, socket: Duplex) => {
    const code = systemCode(error);
    if (code !== 'HPE_HEADER_OVERFLOW' || unanswered.get(socket as Socket)) {
      const isIdle = socket.writable && !unanswered.get(socket as Socket);
      if (isIdle) socket.write(code === 'ERR_HTTP_REQUEST_TIMEOUT' ? TOO_SLOW : NOT_HTTP);
      return void socket.destroy();
    }
    // Each later chunk comes here too. To close with some unread would reset the connection, and lose the reply.
    if (socket.writableEnded) return;
    socket.end(closingReply('431 Request Header Fields Too Large', 'usage', tooLong));
    setTimeout(() => socket.destroy(), requestMs).unref();
  });
}

const unanswered = new WeakMap<Socket, number>();

/** False if the request is one too many, and its connection has been closed. */
export function admitRequest({ socket }: IncomingMessage, response: ServerResponse, limits: AdminLimits): boolean {
  const count = (unanswered.get(socket) ?? 0) + 1;
  if (count > limits.pipelinedRequests) socket.destroy();
  if (socket.destroyed) return false;
  unanswered.set(socket, count);
  response.once('close', () => unanswered.set(socket, unanswered.get(socket)! - 1));
  // Silence alone is no fault: an offload may take an hour.
  response.setTimeout(limits.stalledMs, () => socket.writableLength > 0 && socket.destroy());
  return true;
}
