import { once } from 'node:events';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { PLAIN_ENTRANCE, Session } from '../security/session.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { ClientConnection } from './client-connection.ts';
import type { Handler, Services } from './handler.ts';

/** How long a stop lets clients take the replies that are owed to them. */
const DRAIN_MS = 2000;
const KEEP_ALIVE_MS = 60_000;
const BACKLOG = 4096;

/** The Kafka port. It is bound before the rest of the broker starts, and its first clients wait for `serve`. */
export class Listener {
  readonly #server: Server;
  readonly #connections = new Set<ClientConnection>();
  readonly #early: Socket[] = [];
  #accept = (socket: Socket): void => void this.#early.push(socket.on('error', () => {}));
  #services: Services | undefined;

  static async bind(host: string, port: number): Promise<Listener> {
    const listener = new Listener();
    await once(listener.#server.listen({ host, port, backlog: BACKLOG }), 'listening').catch((cause: unknown) => {
      const cure = 'Stop what uses that port, or choose another with --port or --host.';
      throw new VarveError('usage', `Cannot open the Kafka port (${messageOf(cause)}). ${cure}`, { cause });
    });
    return listener;
  }

  private constructor() {
    const options = { pauseOnConnect: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
    this.#server = createServer(options, (socket) => this.#accept(socket));
    this.#server.on('error', (error) => this.#services?.logger.warn(`Could not accept a client: ${error.message}`));
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  serve(services: Services): void {
    const byKey: Handler[] = [];
    for (const handler of services.handlers) byKey[handler.api.key] = handler;
    this.#services = services;
    this.#accept = (socket) => {
      if (socket.destroyed) return;
      const connection = new ClientConnection(
        socket,
        new Session(PLAIN_ENTRANCE, socket.remoteAddress ?? ''),
        services,
        byKey,
      );
      this.#connections.add(connection);
      connection.socket.once('close', () => this.#connections.delete(connection));
    };
    for (const socket of this.#early.splice(0)) this.#accept(socket);
  }

  async stop(): Promise<void> {
    this.#server.close();
    for (const socket of this.#early) socket.destroy();
    // A slow client is real time's business, whatever clock the broker runs on.
    const timer = setTimeout(() => this.#connections.forEach(({ socket }) => socket.destroy()), DRAIN_MS);
    const closed = Array.from(this.#connections, (connection) => {
      connection.end();
      return new Promise((resolve) => connection.socket.once('close', resolve));
    });
    await Promise.all(closed);
    clearTimeout(timer);
  }
}
