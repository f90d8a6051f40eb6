// Serves the declared routes that are WebSockets. No other code accepts one, so none goes without its permission.
import type { IncomingMessage } from 'node:http';
import { parse as parseQuery, unescape } from 'node:querystring';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer, type WebSocket } from 'ws';
import { VarveError } from '../system/errors.ts';
import { NO_CREDENTIALS, WRONG_CREDENTIALS } from './callers.ts';
import type { AdminLimits } from './limits.ts';
import { Denied, type Caller } from './permission.ts';
import { inputOf } from './route-input.ts';
import type { Input, Route } from './route.ts';
import { routes } from './routes/index.ts';
import type { AdminServices } from './services.ts';
import { SocketLine } from './socket-line.ts';
import { refuseUpgrade } from './upgrades.ts';

/** How soon a socket learns that its permission is gone, or its token has run out, if it has nothing to send. */
const WATCH_MS = 1000;

export interface SocketParts {
  services: AdminServices;
  limits: AdminLimits;
  /** Who is at the other end of the request's connection, given this Authorization header. */
  callerOf(request: IncomingMessage, authorization: string | undefined): Promise<Caller | undefined>;
}

class NotSignedIn extends Error {}

interface Match extends Omit<Input, 'body'> {
  route: Route;
}

function match(url = ''): Match | undefined {
  const [, path = '', search = ''] = /^([^?]*)\??(.*)$/.exec(url) ?? [];
  for (const route of routes.filter((each) => 'open' in each)) {
    const found = new RegExp(`^${route.path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`).exec(path);
    const params = Object.entries(found?.groups ?? {}).map(([name, text]) => [name, unescape(text)] as const);
    if (found) return { route, params: Object.fromEntries(params), query: parseQuery(search) };
  }
  return undefined;
}

export class Sockets {
  readonly #parts: SocketParts;
  readonly #server: WebSocketServer;
  /** With the principal of those that are being served. The rest count only as connections, so strangers take no room. */
  readonly #lines = new Map<SocketLine, string | undefined>();

  constructor(parts: SocketParts) {
    this.#parts = parts;
    const settings = { maxPayload: parts.limits.headerBytes, autoPong: false, clientTracking: false };
    this.#server = new WebSocketServer({ noServer: true, ...settings });
  }

  accept(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const matched = match(request.url);
    if (!matched) return refuseUpgrade(socket, '404 Not Found', 'missing', 'There is no WebSocket at this path.');
    this.#server.handleUpgrade(request, socket, head, (opened) => this.#open(opened, request, matched));
  }

  stop(): void {
    for (const line of this.#lines.keys()) line.end('unavailable', 'The broker is stopping.');
  }

  #open(socket: WebSocket, request: IncomingMessage, matched: Match): void {
    const line = new SocketLine(socket, this.#parts.limits);
    this.#lines.set(line, undefined);
    socket.once('close', () => this.#lines.delete(line));
    this.#serve(line, request, matched).catch((error: unknown) => this.#fail(line, error));
  }

  async #serve(line: SocketLine, request: IncomingMessage, { route, ...given }: Match): Promise<void> {
    const { authorization = request.headers.authorization } = await line.greeting;
    const signIn = async (): Promise<Caller> => {
      const caller = await this.#parts.callerOf(request, authorization);
      if (!caller) throw new NotSignedIn(authorization ? WRONG_CREDENTIALS : NO_CREDENTIALS);
      return caller;
    };
    const input = inputOf(route, given);
    // Each message is allowed as a request of its own would be.
    const check = async (): Promise<Caller> => {
      const caller = await signIn();
      if (!route.permission.allows(caller, input)) throw new Denied(caller, route.permission.needs);
      return caller;
    };
    const caller = await check();
    const { signal } = line;
    signal.throwIfAborted();
    this.#admit(line, caller);
    const watch = async (): Promise<never> => {
      for (;;) await sleep(WATCH_MS, undefined, { signal }).then(check);
    };
    const channel = { signal, send: (message: object) => check().then(() => line.send(message)) };
    await Promise.all([watch(), route.open!({ ...input, services: this.#parts.services, channel })]);
  }

  #admit(line: SocketLine, { principal, isAdministrator }: Caller): void {
    const { sockets, socketsPerUser } = this.#parts.limits;
    const served = [...this.#lines.values()].filter((each) => each !== undefined);
    const ownCount = isAdministrator ? 0 : served.filter((each) => each === principal).length;
    if (served.length >= sockets || ownCount >= socketsPerUser) {
      throw new VarveError('unavailable', 'Too many live tails are open. Close one, and try again.');
    }
    this.#lines.set(line, principal);
  }

  #fail(line: SocketLine, error: unknown): void {
    if (line.signal.aborted) return;
    if (error instanceof NotSignedIn) return line.end('sign-in', error.message);
    if (error instanceof Denied) return line.end('denied', error.message);
    if (error instanceof VarveError) return line.end(error.kind, error.message);
    this.#parts.services.logger.error({ err: error }, 'A WebSocket failed');
    line.end('internal', 'The broker failed. Its log has the details.');
  }
}
