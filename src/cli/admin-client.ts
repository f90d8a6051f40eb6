import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { parseValue } from '../options.ts';
import { url } from '../options/values.ts';
import { messageOf, systemCode, VarveError } from '../system/errors.ts';
import { DEFAULT_ADMIN, type AdminFlags } from './flags.ts';

async function* objectsOf<Reply>(response: http.IncomingMessage): AsyncGenerator<Reply, void> {
  for await (const line of createInterface({ input: response })) yield JSON.parse(line) as Reply;
}

/**
 * Calls the admin API and yields the JSON objects of its reply. This is not `fetch`, which gives up on a reply after
 * five minutes: an offload may take longer.
 */
export async function* callAdmin<Reply>(
  { admin = DEFAULT_ADMIN }: AdminFlags,
  path: string,
  body?: object,
  method = body ? 'POST' : 'GET',
): AsyncGenerator<Reply> {
  const schema = url('a URL such as http://127.0.0.1:9644', ['http', 'https']);
  const base = new URL(parseValue(schema, admin.includes('://') ? admin : `http://${admin}`, '--admin'));
  const target = new URL(base.pathname.replace(/\/$/, '') + path, base);
  const request = (base.protocol === 'https:' ? https : http).request(target, {
    method,
    headers: body ? { 'content-type': 'application/json' } : {},
  });
  try {
    const [response] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [http.IncomingMessage];
    if (response.statusCode === 200) return yield* objectsOf<Reply>(response);
    const refusal = (await json(response).catch(() => null)) as { message?: unknown } | null;
    if (typeof refusal?.message === 'string') throw new VarveError('usage', refusal.message);
    throw new Error(`status ${response.statusCode}`);
  } catch (cause) {
    if (cause instanceof VarveError) throw cause;
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    const message =
      systemCode(cause) === 'ECONNRESET'
        ? `${base.origin} closed the connection before it was done. See the broker's log, and check that --admin names the admin port.`
        : `No Varve admin port answers at ${base.origin} (${reason}). Start one with "varve serve", or name another with --admin URL.`;
    throw new VarveError('unavailable', message, { cause });
  } finally {
    request.destroy();
  }
}
