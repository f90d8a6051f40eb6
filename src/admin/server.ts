import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { formatAddress, isLoopback, isWildcard } from '../system/address.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import type { Api } from './api.ts';
import { browserRefusal } from './browser-guard.ts';
import type { AdminServices } from './services.ts';

export interface AdminOptions extends AdminServices {
  host: string;
  port: number;
}

export interface Admin {
  url: string;
  stop(): Promise<void>;
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
}

export async function startAdmin({ host, port, ...services }: AdminOptions): Promise<Admin> {
  // Fastify takes some 70 ms and 18 MiB to load, which a broker that is only ever probed need not pay.
  let api: Promise<Api> | undefined;
  const server = createServer((request, response) => {
    // Probes come under any host name, and this tells a page nothing that connecting does not.
    if (/^(GET|HEAD) \/ready\/?(\?|$)/.test(`${request.method} ${request.url}`))
      return answer(response, 200, { ready: true });
    const message = browserRefusal(request.headers, isLoopback(host));
    if (message) return answer(response, 403, { error: 'usage', message });
    (api ??= import('./api.ts').then(({ createApi }) => createApi(services)))
      .then((route) =>
        route(request, response, { principal: 'User:ANONYMOUS', isAdministrator: true, may: () => true }),
      )
      .catch((error: unknown) => {
        services.logger.error({ err: error }, 'The HTTP API did not load');
        answer(response, 500, { error: 'internal', message: messageOf(error) });
      });
  });

  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const cure = 'Stop what uses that port, or choose another with --admin-port or --host.';
    throw new VarveError('usage', `Cannot open the admin port (${messageOf(cause)}). ${cure}`, { cause });
  });
  server.on('error', (error) => services.logger.warn({ err: error }, 'The admin port failed to accept a connection'));
  return {
    url: `http://${formatAddress(isWildcard(host) ? '127.0.0.1' : host, (server.address() as AddressInfo).port)}`,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
