// Serves the declared routes. No other code adds one, so none goes without its permission.
import type { IncomingMessage, ServerResponse } from 'node:http';
import fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import { VarveError, type FailureKind } from '../system/errors.ts';
import { ADMIN_LIMITS } from './limits.ts';
import { Denied, type Caller } from './permission.ts';
import { inputOf, NEEDS_JSON } from './route-input.ts';
import { routes } from './routes/index.ts';
import type { AdminServices } from './services.ts';

const MAX_BODY_BYTES = 16 * 1024;
const STATUS: Record<FailureKind, number> = { usage: 400, missing: 404, damaged: 500, unavailable: 503 };

export type Api = (request: IncomingMessage, response: ServerResponse, caller: Caller) => void;

function noCompiler(): never {
  throw new Error('A route has a JSON Schema. Declare its input with zod.');
}

function refuse(reply: FastifyReply, status: number, kind: string, message: string): FastifyReply {
  return reply.code(status).type('application/json').send({ error: kind, message });
}

export async function createApi(services: AdminServices): Promise<Api> {
  function fail(error: Error, reply: FastifyReply): FastifyReply {
    const status = (error as FastifyError).statusCode ?? 500;
    if (error instanceof Denied) return refuse(reply, 403, 'denied', error.message);
    if (error instanceof VarveError) return refuse(reply, STATUS[error.kind], error.kind, error.message);
    // Fastify's message repeats the URL, and people put secrets there.
    if (error instanceof URIError)
      return refuse(reply, 400, 'usage', 'The path is not a valid url. Percent-encode it.');
    if (status < 500) return refuse(reply, status, 'usage', status === 415 ? NEEDS_JSON : error.message);
    services.logger.error({ err: error }, 'An HTTP request failed');
    return refuse(reply, 500, 'internal', `The broker failed: ${error.message}. Its log has the details.`);
  }

  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    // A browser resolves the segments `.` and `..`, even encoded ones, so it marks a group of that id with a bare @.
    rewriteUrl: ({ url = '' }) => url.replace(/^\/groups\/@(?=\.\.?([/?]|$))/, '/groups/'),
    // The routes check their input themselves. Without these, Fastify loads compilers that nothing uses.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    routerOptions: { maxParamLength: ADMIN_LIMITS.headerBytes },
    frameworkErrors: (error, _request, reply) => void fail(error, reply),
  });
  // A form or a script on another site can send text without asking first, but not JSON.
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler<Error>((error, _request, reply) => void fail(error, reply));
  app.setNotFoundHandler(() => {
    const known = ['GET /live', 'GET /ready', ...routes.map(({ method, path }) => `${method} ${path}`)].join(', ');
    throw new VarveError('missing', `There is no such route. Varve's admin port serves ${known}.`);
  });

  const callers = new WeakMap<IncomingMessage, Caller>();
  for (const route of routes) {
    const { method, path: url, permission } = route;
    const handler = (request: FastifyRequest, reply: FastifyReply): object => {
      const caller = callers.get(request.raw)!;
      const input = inputOf(route, request);
      if (!permission.allows(caller, input)) throw new Denied(caller, permission.needs);
      return route.handle({ ...input, services, caller, reply });
    };
    app.route({ method, url, handler: async (request, reply) => handler(request, reply) });
  }

  await app.ready();
  return (request, response, caller) => {
    callers.set(request, caller);
    app.routing(request, response);
  };
}
