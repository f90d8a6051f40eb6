// The admin port's socket. It opens early and closes last, so that probes are answered while nothing else is.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Logger } from 'pino';
import type { TlsTerms } from '../gateway/tls-gate.ts';
import { formatAddress, isWildcard } from '../system/address.ts';
import { isFailure, messageOf, VarveError } from '../system/errors.ts';
import type { Health } from './health.ts';
import {
  ADMIN_LIMITS,
  admitRequest,
  explainRefusals,
  limitConnections,
  serverOptions,
  type AdminLimits,
} from './limits.ts';
import { CHALLENGE_HEADER, PROOF_HEADER, proofOf } from './local-token.ts';
import { AdminRequest } from './upgrades.ts';

export interface PortOptions {
  host: string;
  port: number;
  tls?: TlsTerms;
  limits?: Partial<AdminLimits>;
  health: Health;
  logger: Logger;
}

/** What serves all but the probes: a broker that has started, or one term of a gateway. */
interface Occupant {
  token: string | undefined;
  serve(request: IncomingMessage, response: ServerResponse): Promise<void>;
}

export function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
}

export class AdminPort {
  readonly server: Server;
  readonly limits: AdminLimits;
  /** Of the connections that came with a certificate. */
  principals: WeakMap<Socket, string | undefined> | undefined;
  readonly #options: PortOptions;
  #closeConnections = (): void => {};
  #occupant: Occupant | undefined;

  static async open(options: PortOptions): Promise<AdminPort> {
    const { host, port, tls, logger } = options;
    const opened = new AdminPort(options);
    const { server, limits } = opened;
    opened.principals = tls && (await import('./https.ts')).serveHttps(server, tls, limits.requestMs, logger);
    opened.#closeConnections = limitConnections(server, limits);
    explainRefusals(server, limits);
    await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
      const cure = 'Stop what uses that port, or choose another with --admin-port or --admin-host.';
      throw new VarveError('usage', `Cannot open the admin port (${messageOf(cause)}). ${cure}`, { cause });
    });
    server.on('error', (error) => logger.warn({ err: error }, 'The admin port failed to accept a connection'));
    return opened;
  }

  private constructor(options: PortOptions) {
    this.#options = options;
    this.limits = { ...ADMIN_LIMITS, ...options.limits };
    this.server = createServer(
      { ...serverOptions(this.limits), IncomingMessage: AdminRequest },
      (request, response) => {
        if (!admitRequest(request, response, this.limits)) return;
        this.#serve(request, response).catch((error: unknown) => this.#fail(error, response));
      },
    );
  }

  /** By default with the address that it is bound to. */
  urlOf(host?: string): string {
    const { address, port } = this.server.address() as AddressInfo;
    const name = host ?? address;
    return `${this.#options.tls ? 'https' : 'http'}://${formatAddress(isWildcard(name) ? '127.0.0.1' : name, port)}`;
  }

  occupy(occupant: Occupant): void {
    this.#occupant = occupant;
  }

  /** Ends the replies that are under way, since the parts that they read are about to stop. */
  vacate(): void {
    this.#occupant = undefined;
    this.server.removeAllListeners('upgrade');
    this.#closeConnections();
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.vacate();
    await closed;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { health } = this.#options;
    // Probes come under any host name, and this tells a page little that connecting does not.
    const [, path] = /^(?:GET|HEAD) (\/live|\/ready)\/?(?:\?|$)/.exec(`${request.method} ${request.url}`) ?? [];
    if (path === '/live' || path === '/ready') {
      const [token, challenge] = [this.#occupant?.token, request.headers[CHALLENGE_HEADER]];
      if (token && challenge) response.setHeader(PROOF_HEADER, proofOf(token, String(challenge), request.socket));
      const { status, body } = health.probe(path);
      return answer(response, status, body);
    }
    if (!this.#occupant) throw new VarveError('unavailable', health.message);
    return this.#occupant.serve(request, response);
  }

  #fail(error: unknown, response: ServerResponse): void {
    if (isFailure(error, 'unavailable')) return answer(response, 503, { error: error.kind, message: error.message });
    this.#options.logger.error({ err: error }, 'An HTTP request could not be served');
    answer(response, 500, { error: 'internal', message: 'The broker failed. Its log has the details.' });
  }
}
