// Answers of one JSON object a line, which are sent as they are made.
import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { messageOf } from '../system/errors.ts';
import type { RouteCall } from './route.ts';

const TYPE = 'application/x-ndjson';
const CHUNK_CHARACTERS = 32 * 1024;

type Items = AsyncIterable<object> | Iterable<object>;

async function* chunks(items: Items): AsyncGenerator<string> {
  let chunk = '';
  for await (const item of items) {
    chunk += `${JSON.stringify(item)}\n`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

async function* eventLines(events: Items): AsyncGenerator<string> {
  try {
    for await (const event of events) yield `${JSON.stringify(event)}\n`;
  } catch (error) {
    yield `${JSON.stringify({ type: 'error', message: messageOf(error) })}\n`;
  }
}

/** Once the reply has begun, a failure can only cut it short. */
export function sendList({ reply, services }: RouteCall, items: Items): FastifyReply {
  const lines = Readable.from(chunks(items), { objectMode: false });
  lines.on('error', (error) => reply.raw.headersSent && services.logger.error({ err: error }, 'A list broke off'));
  return reply.type(TYPE).send(lines);
}

/** Each goes out at once. A failure becomes the last, since the status has been sent by then. */
export function sendEvents({ reply }: RouteCall, events: Items): FastifyReply {
  return reply.type(TYPE).send(Readable.from(eventLines(events), { highWaterMark: 1 }));
}
