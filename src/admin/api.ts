import type { RequestListener } from 'node:http';
import { Readable } from 'node:stream';
import fastify, { type FastifyError, type FastifyReply } from 'fastify';
import { z } from 'zod/v3';
import { size } from '../options/values.ts';
import type { Topic } from '../storage/topics.ts';
import { messageOf, VarveError, type FailureKind } from '../system/errors.ts';
import type { AdminServices } from './services.ts';

const MAX_BODY_BYTES = 16 * 1024;
const CHUNK_CHARACTERS = 32 * 1024;
const STATUS: Record<FailureKind, number> = { usage: 400, missing: 404, damaged: 500, unavailable: 503 };
const NEEDS_JSON = 'Send a JSON object, such as {}, with the header Content-Type: application/json.';

const drainBody = z.object({ undo: z.boolean().optional() }).strict();

const offloadBody = z
  .object({ topic: z.string().optional(), evict: z.boolean().optional(), keepBytes: size().optional() })
  .strict()
  .refine(({ evict, keepBytes }) => evict === true || keepBytes === undefined, 'keepBytes needs "evict": true');

const verifyBody = z.object({ deep: z.boolean().optional() }).strict();

function parseBody<Body extends object>(schema: z.ZodType<Body, z.ZodTypeDef, unknown>, body: unknown): Body {
  if (body === undefined) throw new VarveError('usage', NEEDS_JSON);
  const { success, data, error } = schema.safeParse(body);
  if (success) return data;
  const faults = error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new VarveError('usage', `The request is not valid: ${faults.join('; ')}.`);
}

async function* jsonLines(items: AsyncIterable<object>): AsyncGenerator<string> {
  let chunk = '';
  for await (const item of items) {
    chunk += `${JSON.stringify(item)}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

/** Each goes out at once. A failure becomes the last, since the status has been sent by then. */
async function* eventLines(events: AsyncIterable<object>): AsyncGenerator<string> {
  try {
    for await (const event of events) yield `${JSON.stringify(event)}\n`;
  } catch (error) {
    yield `${JSON.stringify({ type: 'error', message: messageOf(error) })}\n`;
  }
}

/** Everything on the admin port but `/ready`. */
export async function createApi({
  cluster,
  archive,
  topics,
  verify,
  logger,
  metrics = [],
}: AdminServices): Promise<RequestListener> {
  function fail(error: FastifyError | VarveError, reply: FastifyReply): void {
    const send = (status: number, kind: string, message: string): void =>
      void reply.code(status).type('application/json').send({ error: kind, message });
    if (error instanceof VarveError) return send(STATUS[error.kind], error.kind, error.message);
    const status = error.statusCode ?? 500;
    if (status < 500) return send(status, 'usage', status === 415 ? NEEDS_JSON : error.message);
    logger.error({ err: error }, 'An HTTP request failed');
    send(500, 'internal', `The broker failed: ${error.message}. Its log has the details.`);
  }

  function clusterOrFail(): NonNullable<AdminServices['cluster']> {
    if (cluster) return cluster;
    throw new VarveError('usage', 'This broker is one machine. A cluster is started with --catalog postgres://….');
  }

  async function topicNamed(name: string): Promise<Topic> {
    const topic = await topics.byName(name);
    if (!topic) throw new VarveError('missing', `There is no topic "${name}". Check the name.`);
    return topic;
  }

  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    routerOptions: { maxParamLength: 1024 },
    frameworkErrors: (error, _request, reply) => fail(error, reply),
  });
  // A form or a script on another site can send text without asking first, but not JSON.
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler<FastifyError | VarveError>((error, _request, reply) => fail(error, reply));
  app.setNotFoundHandler(({ method, url }) => {
    const known =
      'GET /ready, GET /metrics, GET /cluster, POST /drain, POST /offload, POST /verify and GET /topics/NAME/segments';
    throw new VarveError('missing', `There is no ${method} ${url}. Varve's admin port serves ${known}.`);
  });

  app.get('/metrics', async (_request, reply) => {
    const { contentType, text } = await (await import('./metrics-text.ts')).scrape(metrics);
    return reply.type(contentType).send(text);
  });

  app.post('/offload', async (request) => {
    const { topic, ...rest } = parseBody(offloadBody, request.body);
    return archive.offload(topic === undefined ? rest : { ...rest, topic: await topicNamed(topic) });
  });

  app.get('/cluster', async () => ({ gateways: await clusterOrFail().gateways() }));

  app.post('/drain', (request) => clusterOrFail().drain(parseBody(drainBody, request.body).undo ?? false));

  app.post('/verify', async (request, reply) => {
    if (!verify) throw new VarveError('usage', 'This broker verifies nothing. Run "varve verify --archive URL".');
    const lines = Readable.from(eventLines(verify(parseBody(verifyBody, request.body))), { highWaterMark: 1 });
    return reply.type('application/x-ndjson').send(lines);
  });

  app.get<{ Params: { name: string } }>('/topics/:name/segments', async (request, reply) => {
    const lines = Readable.from(jsonLines(archive.extents(await topicNamed(request.params.name))), {
      objectMode: false,
    });
    // Once the reply has begun, a failure can only cut it short.
    lines.on('error', (error) => reply.raw.headersSent && logger.error({ err: error }, 'A list of extents failed'));
    return reply.type('application/x-ndjson').send(lines);
  });

  await app.ready();
  return (request, response) => app.routing(request, response);
}
