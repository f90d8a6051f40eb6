// The part of the admin port's WebSockets that is there before the first one opens.
import { IncomingMessage, type Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { browserRefusal } from './browser-guard.ts';
import { closingReply } from './closing-reply.ts';
import type { SocketParts, Sockets } from './sockets.ts';

const wantsUpgrade = new WeakSet<IncomingMessage>();

/**
 * Node hands every request with an Upgrade header to the listener for upgrades, and leaves its body unread. Java's
 * client and `curl --http2` offer HTTP/2 that way, and must be served as usual.
 */
export class AdminRequest extends IncomingMessage {
  get upgrade(): boolean {
    return wantsUpgrade.has(this) && (this.method === 'CONNECT' || this.headers.upgrade?.toLowerCase() === 'websocket');
  }

  set upgrade(isWanted: boolean | null) {
    if (isWanted) wantsUpgrade.add(this);
    else wantsUpgrade.delete(this);
  }
}

export function refuseUpgrade(socket: Duplex, ...why: Parameters<typeof closingReply>): void {
  socket.end(closingReply(...why), () => socket.destroy());
}

/** Returns a function that tells the open WebSockets of the stop. */
export function serveUpgrades(server: Server, listensOnLoopback: boolean, parts: SocketParts): () => void {
  let loading: Promise<Sockets> | undefined;
  let sockets: Sockets | undefined;
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    // A browser lets any page open a WebSocket to any address, and adds the password or certificate that it knows.
    const refusal = browserRefusal(request.headers, listensOnLoopback);
    if (refusal) return refuseUpgrade(socket, '403 Forbidden', 'usage', refusal);
    (loading ??= import('./sockets.ts').then(({ Sockets }) => (sockets = new Sockets(parts))))
      .then((loaded) => loaded.accept(request, socket, head))
      .catch((error: unknown) => {
        parts.services.logger.error({ err: error }, 'A WebSocket could not be opened');
        socket.destroy();
      });
  });
  return () => sockets?.stop();
}
