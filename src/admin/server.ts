import type { IncomingMessage, ServerResponse } from 'node:http';
import { isLoopback } from '../system/address.ts';
import { messageOf } from '../system/errors.ts';
import type { Api } from './api.ts';
import { browserRefusal } from './browser-guard.ts';
import { ANYBODY, identify, NO_CREDENTIALS, WRONG_CREDENTIALS } from './callers.ts';
import { isConsoleFile, pathOfRead, sendConsoleFile } from './console-files.ts';
import { SESSION_PATH, sessionOf } from './console-session.ts';
import { loadApi } from './load-api.ts';
import { drawToken, removeTokenFile, writeTokenFile } from './local-token.ts';
import type { Caller } from './permission.ts';
import { answer, type AdminPort } from './port.ts';
import type { AdminServices } from './services.ts';
import { serveUpgrades } from './upgrades.ts';

const CHALLENGES = ['Basic realm="Varve", charset="UTF-8"', 'Bearer realm="Varve"'];

export interface AdminOptions extends AdminServices {
  host: string;
  adminPort: AdminPort;
  signInIsOn: boolean;
  /** Where the local token is kept. */
  folder?: string;
}

export interface Admin {
  url: string;
  stop(): Promise<void>;
}

/** Serves the API and the console on a port that is open, and leaves it open when it stops. */
export async function startAdmin(options: AdminOptions): Promise<Admin> {
  const { host, adminPort, signInIsOn, folder, ...services } = options;
  const { security, logger } = services;
  const { server, limits, principals } = adminPort;
  const token = signInIsOn ? drawToken() : undefined;
  // Fastify takes some 70 ms and 18 MiB to load, which a broker that is only ever probed need not pay.
  let api: Promise<Api> | undefined;

  async function callerOf({ socket }: IncomingMessage, authorization?: string): Promise<Caller | undefined> {
    const credentials = { authorization, certified: principals?.get(socket), host: socket.remoteAddress ?? '' };
    return token ? identify(security, token, credentials) : ANYBODY;
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers } = request;
    if (isConsoleFile(request)) return sendConsoleFile(request, response);
    // Also with sign-in: a browser sends a password or certificate that it knows, whichever page asks.
    const message = browserRefusal(headers, isLoopback(host));
    if (message) return answer(response, 403, { error: 'usage', message });
    const { authorization } = headers;
    const caller = await callerOf(request, authorization);
    if (pathOfRead(request) === SESSION_PATH) {
      response.setHeader('cache-control', 'no-store');
      return answer(response, 200, sessionOf(caller, authorization, services));
    }
    if (!caller) {
      // A browser answers the first challenge with a dialog of its own, on top of the console's form.
      response.setHeader('www-authenticate', CHALLENGES.slice(headers['x-requested-with'] ? 1 : 0));
      return answer(response, 401, { error: 'sign-in', message: authorization ? WRONG_CREDENTIALS : NO_CREDENTIALS });
    }
    (await (api ??= loadApi(services)))(request, response, caller);
  }

  adminPort.occupy({ token, serve });
  const endSockets = serveUpgrades(server, isLoopback(host), { services, limits, callerOf });
  // Users can still sign in, so a full disk must not stop the start.
  const warn = (error: unknown): void => logger.warn(`The local token's file is not up to date: ${messageOf(error)}`);
  if (folder) await removeTokenFile(folder).catch(warn);
  if (folder && token) await writeTokenFile(folder, { url: adminPort.urlOf(), token }).catch(warn);
  return {
    url: adminPort.urlOf(host),
    async stop() {
      if (folder && token) await removeTokenFile(folder).catch(warn);
      endSockets();
      adminPort.vacate();
    },
  };
}
