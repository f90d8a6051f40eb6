// The one way to declare a route. Each is listed in routes/index.ts.
import type { FastifyReply } from 'fastify';
import type { z } from 'zod/v3';
import { VarveError } from '../system/errors.ts';
import type { Caller, Permission } from './permission.ts';
import type { AdminServices } from './services.ts';

type Schema<Output> = z.ZodType<Output, z.ZodTypeDef, unknown>;

export interface Input<Params = unknown, Query = unknown, Body = unknown> {
  params: Params;
  query: Query;
  body: Body;
}

export interface RouteCall {
  services: AdminServices;
  caller: Caller;
  /** Only for an answer that is not one JSON object. */
  reply: FastifyReply;
}

/** The sending half of a WebSocket. */
export interface Channel<Message extends object = object> {
  /** Aborts when the socket closes. */
  readonly signal: AbortSignal;
  /** Checks the caller's credentials and permission anew, and waits while the client does not read. */
  send(message: Message): Promise<void>;
}

export interface SocketCall {
  services: AdminServices;
  channel: Channel;
}

export interface Route<Params = unknown, Query = unknown, Body = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Such as `/topics/:name/segments`. */
  path: string;
  summary: string;
  params?: Schema<Params>;
  query?: Schema<Query>;
  body?: Schema<Body>;
  permission: Permission<NoInfer<Input<Params, Query, Body>>>;
  /** Runs once the input is checked and the permission holds. A part of the input without a schema is undefined. */
  handle(call: RouteCall & Input<Params, Query, Body>): object | Promise<object>;
  /** Makes it a WebSocket. Runs as `handle` would, and what it throws becomes the last message. */
  open?(call: SocketCall & Input<Params, Query, Body>): Promise<never>;
}

/** Gives the permission and the handler the types of the schemas. */
export function route<Params = undefined, Query = undefined, Body = undefined>(
  declaration: Route<Params, Query, Body>,
): Route {
  return declaration;
}

/** A route that is a WebSocket. A plain request for it is told so. */
export function socketRoute<Params = undefined, Query = undefined>(
  declaration: Omit<Route<Params, Query, undefined>, 'method' | 'body' | 'handle'>,
): Route {
  const handle = (): never => {
    throw new VarveError('usage', 'This route is a WebSocket. Open it with ws:// or wss://, and send {} first.');
  };
  return { ...declaration, method: 'GET', handle };
}
