import { once } from 'node:events';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { MAIN_LISTENER, Session, type Entrance } from '../security/session.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { LogRation, NETWORK_RATION } from '../system/log-ration.ts';
import { ClientConnection } from './client-connection.ts';
import type { Handler, Services } from './handler.ts';
import type { Visit } from './limits/visit.ts';
import { startTls, type TlsTerms } from './tls-gate.ts';

/** How long a stop lets clients take the replies that are owed to them. */
const DRAIN_MS = 2000;
const KEEP_ALIVE_MS = 60_000;
const BACKLOG = 4096;
/** For the whole handshake, so that sending it slowly does not help. */
export const HANDSHAKE_MS = 10_000;

export interface Door {
  entrance: Entrance;
  tls: TlsTerms | undefined;
}

/** One Kafka port. It is bound before the rest of the broker starts, and its first clients wait for `serve`. */
export class Listener {
  readonly #door: Door;
  readonly #server: Server;
  readonly #connections = new Set<ClientConnection>();
  readonly #handshakes = new Set<Socket>();
  readonly #early: Socket[] = [];
  readonly #byKey: Handler[] = [];
  readonly #warnings = new LogRation(NETWORK_RATION);
  #services: Services | undefined;

  static async bind(host: string, port: number, door: Door): Promise<Listener> {
    const listener = new Listener(door);
    await once(listener.#server.listen({ host, port, backlog: BACKLOG }), 'listening').catch((cause: unknown) => {
      const flags = door.entrance.name === MAIN_LISTENER ? '--port or --host' : '--listen';
      const cure = `Stop what uses that port, or choose another with ${flags}.`;
      throw new VarveError('usage', `Cannot open the Kafka port (${messageOf(cause)}). ${cure}`, { cause });
    });
    return listener;
  }

  private constructor(door: Door) {
    const options = { pauseOnConnect: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
    this.#door = door;
    this.#server = createServer(options, (socket) => this.#accept(socket));
    this.#server.on('error', (error) => this.#services?.logger.warn(`Could not accept a client: ${error.message}`));
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  serve(services: Services): void {
    for (const handler of services.handlers) this.#byKey[handler.api.key] = handler;
    this.#services = services;
    for (const socket of this.#early.splice(0)) this.#accept(socket);
  }

  async stop(): Promise<void> {
    this.#server.close();
    for (const socket of [...this.#early, ...this.#handshakes]) socket.destroy();
    // A slow client is real time's business, whatever clock the broker runs on.
    const timer = setTimeout(() => this.#connections.forEach(({ socket }) => socket.destroy()), DRAIN_MS);
    const closed = Array.from(this.#connections, (connection) => {
      connection.end();
      return new Promise((resolve) => connection.socket.once('close', resolve));
    });
    await Promise.all(closed);
    clearTimeout(timer);
  }

  /** Every connection passes here before any work is done for it. */
  #accept(accepted: Socket): void {
    if (!this.#services) return void this.#early.push(accepted.on('error', () => {}));
    if (accepted.destroyed) return;
    const visit = this.#services.doorkeeper.admit(accepted, this.#door.entrance);
    if (!visit) return;
    const { tls } = this.#door;
    // It takes the accepted one's place, and closes when the connection does, in the handshake or later.
    const socket = tls ? this.#shakeHands(accepted, visit, tls) : this.#open(accepted, visit);
    socket.once('close', () => this.#handshakes.delete(socket));
  }

  #shakeHands(accepted: Socket, visit: Visit, tls: TlsTerms): Socket {
    const fields = { client: `${visit.host}:${accepted.remotePort}`, listener: this.#door.entrance.name };
    const { clock, logger } = this.#services!;
    const onRefused = (cause: string): void =>
      this.#warnings.offer(clock, { subject: cause }, (leftOut) =>
        logger.warn({ ...fields, leftOut }, `Refused a connection: ${cause}`),
      );
    const cancel = clock.after(HANDSHAKE_MS, () => {
      onRefused(`it did not finish the TLS handshake in ${HANDSHAKE_MS / 1000} s`);
      socket.destroy();
    });
    const onSecure = (secured: Socket, principal: string | undefined): void => {
      cancel();
      this.#handshakes.delete(secured);
      this.#open(secured, visit, principal);
    };
    const socket = startTls(accepted, tls, { onSecure, onRefused }).once('close', cancel);
    this.#handshakes.add(socket);
    return socket;
  }

  #open(socket: Socket, visit: Visit, certified?: string): Socket {
    const session = new Session(this.#door.entrance, visit.host, certified);
    const connection = new ClientConnection(socket, session, this.#services!, this.#byKey);
    visit.attach(connection);
    this.#connections.add(connection);
    return connection.socket.once('close', () => this.#connections.delete(connection));
  }
}
