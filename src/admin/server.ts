import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TlsTerms } from '../gateway/tls-gate.ts';
import { formatAddress, isLoopback, isWildcard } from '../system/address.ts';
import { isFailure, messageOf, VarveError } from '../system/errors.ts';
import type { Api } from './api.ts';
import { browserRefusal } from './browser-guard.ts';
import { ANYBODY, identify } from './callers.ts';
import { isConsoleFile, pathOfRead, sendConsoleFile } from './console-files.ts';
import { SESSION_PATH, sessionOf } from './console-session.ts';
import { ADMIN_LIMITS, admitRequest, limitConnections, serverOptions, type AdminLimits } from './limits.ts';
import { CHALLENGE_HEADER, drawToken, PROOF_HEADER, proofOf, removeTokenFile, writeTokenFile } from './local-token.ts';
import type { AdminServices } from './services.ts';

const CHALLENGES = ['Basic realm="Varve", charset="UTF-8"', 'Bearer realm="Varve"'];
const NO_CREDENTIALS = 'Sign in with a name and password (Basic), a bearer token or a client certificate.';
const WRONG_CREDENTIALS = 'The name and password, or the token, are not accepted.';

export interface AdminOptions extends AdminServices {
  host: string;
  port: number;
  signInIsOn: boolean;
  tls?: TlsTerms;
  /** Where the local token is kept. */
  folder?: string;
  limits?: Partial<AdminLimits>;
}

export interface Admin {
  url: string;
  stop(): Promise<void>;
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
}

export async function startAdmin(options: AdminOptions): Promise<Admin> {
  const { host, port, signInIsOn, tls, folder, limits: given, ...services } = options;
  const { security, logger } = services;
  const limits = { ...ADMIN_LIMITS, ...given };
  const token = signInIsOn ? drawToken() : undefined;
  const server = createServer(serverOptions(limits));
  const principals = tls && (await import('./https.ts')).serveHttps(server, tls, limits.requestMs, logger);
  const closeConnections = limitConnections(server, limits);
  // Fastify takes some 70 ms and 18 MiB to load, which a broker that is only ever probed need not pay.
  let api: Promise<Api> | undefined;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, socket } = request;
    // Probes come under any host name, and this tells a page nothing that connecting does not.
    if (/^(GET|HEAD) \/ready\/?(\?|$)/.test(`${request.method} ${request.url}`)) {
      const challenge = headers[CHALLENGE_HEADER];
      if (token && challenge) response.setHeader(PROOF_HEADER, proofOf(token, String(challenge), socket));
      return answer(response, 200, { ready: true });
    }
    if (isConsoleFile(request)) return sendConsoleFile(request, response);
    // Also with sign-in: a browser sends a password or certificate that it knows, whichever page asks.
    const message = browserRefusal(headers, isLoopback(host));
    if (message) return answer(response, 403, { error: 'usage', message });
    const { authorization } = headers;
    const credentials = { authorization, certified: principals?.get(socket), host: socket.remoteAddress ?? '' };
    const caller = token ? await identify(security, token, credentials) : ANYBODY;
    if (pathOfRead(request) === SESSION_PATH) {
      return answer(response.setHeader('cache-control', 'no-store'), 200, sessionOf(caller, authorization));
    }
    if (!caller) {
      // A browser answers the first challenge with a dialog of its own, on top of the console's form.
      response.setHeader('www-authenticate', CHALLENGES.slice(headers['x-requested-with'] ? 1 : 0));
      return answer(response, 401, { error: 'sign-in', message: authorization ? WRONG_CREDENTIALS : NO_CREDENTIALS });
    }
    (await (api ??= import('./api.ts').then(({ createApi }) => createApi(services))))(request, response, caller);
  }

  server.on('request', (request, response) => {
    if (!admitRequest(request, response, limits)) return;
    serve(request, response).catch((error: unknown) => {
      if (isFailure(error, 'unavailable')) return answer(response, 503, { error: error.kind, message: error.message });
      logger.error({ err: error }, 'An HTTP request could not be served');
      answer(response, 500, { error: 'internal', message: 'The broker failed. Its log has the details.' });
    });
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const cure = 'Stop what uses that port, or choose another with --admin-port or --admin-host.';
    throw new VarveError('usage', `Cannot open the admin port (${messageOf(cause)}). ${cure}`, { cause });
  });
  server.on('error', (error) => logger.warn({ err: error }, 'The admin port failed to accept a connection'));

  const bound = server.address() as AddressInfo;
  const urlOf = (name: string): string =>
    `${tls ? 'https' : 'http'}://${formatAddress(isWildcard(name) ? '127.0.0.1' : name, bound.port)}`;
  // Users can still sign in, so a full disk must not stop the start.
  const warn = (error: unknown): void => logger.warn(`The local token's file is not up to date: ${messageOf(error)}`);
  if (folder) await removeTokenFile(folder).catch(warn);
  if (folder && token) await writeTokenFile(folder, { url: urlOf(bound.address), token }).catch(warn);
  return {
    url: urlOf(host),
    async stop() {
      if (folder && token) await removeTokenFile(folder).catch(warn);
      const closed = new Promise((resolve) => server.close(resolve));
      closeConnections();
      await closed;
    },
  };
}
