// What one client, or all of them, can make the admin port hold.
import type { IncomingMessage, Server, ServerOptions, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { isLoopback } from '../system/address.ts';

export const ADMIN_LIMITS = {
  /** From other machines, and again from this one, so that a flood cannot keep its operator out. */
  connections: 512,
  connectionsPerHost: 128,
  /** Sent on one connection, and not yet answered. */
  pipelinedRequests: 16,
  /** Room for a large bearer token, also in a WebSocket's greeting. */
  headerBytes: 32 * 1024,
  /** For a TLS handshake, and then for each whole request. */
  requestMs: 10_000,
  /** For a client that does not read its reply. */
  stalledMs: 60_000,
  /** WebSockets that have signed in. An administrator may take them all. */
  sockets: 64,
  socketsPerUser: 8,
};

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
