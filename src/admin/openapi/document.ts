// The admin API as an OpenAPI document, derived from the routes' declarations.
import { ignoreOverride, zodToJsonSchema } from 'zod-to-json-schema';
import { spellings } from '../../options/values.ts';
import { VERSION } from '../../system/version.ts';
import { PROBES } from '../health.ts';
import type { Route } from '../route.ts';
import { routes } from '../routes/index.ts';
import { readReplies, type Replies } from './replies.ts';

interface Schema {
  properties?: Record<string, { description?: string }>;
  required?: string[];
}

const json = (schema: object): object => ({ 'application/json': { schema } });
const TEXT = { type: 'string' };
const FAILURE = {
  description:
    '400 for a wrong request, 401 without credentials, 403 without the permission, 404 for what does not exist, ' +
    '500 for damage or a fault, and 503 for what may work later.',
  content: json({ type: 'object', properties: { error: TEXT, message: TEXT }, required: ['error', 'message'] }),
};

function schemaOf(checks: NonNullable<Route['body']>): Schema {
  const settings = { $refStrategy: 'none', effectStrategy: 'input' } as const;
  const schema = zodToJsonSchema(checks, { ...settings, override: (kind) => spellings.get(kind) ?? ignoreOverride });
  delete schema.$schema;
  return schema as Schema;
}

function parametersOf(place: 'path' | 'query', checks: Route['query']): object[] {
  const { properties = {}, required = [] } = checks ? schemaOf(checks) : {};
  return Object.entries(properties).map(([name, schema]) => ({
    ...{ name, in: place, required: required.includes(name) },
    ...{ description: schema.description, schema },
  }));
}

/** Such as `getTopicsByNameSegments`. */
function idOf(method: string, path: string): string {
  const words = path.replaceAll(':', 'by/').split(/\W+/).filter(Boolean);
  return method.toLowerCase() + words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join('');
}

function operationOf(route: Route, replies: Replies): object {
  const { method, path, summary, params, query, body, permission } = route;
  const content = replies[`${method} ${path}`];
  const description = content?.['application/x-ndjson'] ? 'One such object a line.' : 'Done.';
  const success = route.open ? { 101: { description: 'A WebSocket.' } } : { 200: { description, content } };
  return {
    ...{ operationId: idOf(method, path), summary, description: `With sign-in on, this needs ${permission.needs}.` },
    tags: [/\w+/.exec(path)![0]],
    parameters: [...parametersOf('path', params), ...parametersOf('query', query)],
    requestBody: body && { required: true, content: json(schemaOf(body)) },
    responses: { ...success, default: { $ref: '#/components/responses/Failure' } },
  };
}

function probeOf(path: string, summary: string): object {
  const name = path.slice(1);
  const properties = { [name]: { type: 'boolean' }, reason: TEXT, message: TEXT };
  const content = json({ type: 'object', properties, required: [name] });
  const responses = { 200: { description: 'It is.', content }, 503: { description: 'It is not.', content } };
  return { get: { operationId: idOf('GET', path), summary, tags: ['probes'], security: [], responses } };
}

export async function openApiDocument(): Promise<object> {
  const replies = await readReplies();
  const paths = Object.fromEntries(Object.entries(PROBES).map(([path, summary]) => [path, probeOf(path, summary)]));
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route, replies) };
  }
  const securitySchemes = {
    password: { type: 'http', scheme: 'basic' },
    token: { type: 'http', scheme: 'bearer' },
    certificate: { type: 'mutualTLS' },
  };
  return {
    openapi: '3.1.0',
    info: { title: "Varve's admin API", version: VERSION },
    // The empty one stands for a broker without sign-in.
    security: [...Object.keys(securitySchemes).map((name) => ({ [name]: [] })), {}],
    paths,
    components: { securitySchemes, responses: { Failure: FAILURE } },
  };
}
