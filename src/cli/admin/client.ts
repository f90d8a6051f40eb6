import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import {
  CHALLENGE_HEADER,
  drawToken,
  isSameSecret,
  PROOF_HEADER,
  proofOf,
  TOKEN_FILE,
} from '../../admin/local-token.ts';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';
import type { AdminFlags } from '../flags.ts';
import { ADD_CREDENTIALS, explainTls } from '../sign-in/credentials.ts';
import type { LocalToken } from './local-token.ts';
import { findAdmin, type AdminTarget } from './target.ts';

const PROOF_MS = 10_000;

function stale({ path, url }: LocalToken, reason: string): VarveError {
  const cure = 'Start it again, or delete that file if it is gone for good.';
  return new VarveError('unavailable', `The broker that wrote ${path} does not answer at ${url} (${reason}). ${cure}`);
}

function open(
  { base, host }: AdminTarget,
  agent: http.Agent,
  path: string,
  options: http.RequestOptions,
): http.ClientRequest {
  // The path is not parsed as a URL, which would resolve a name such as "..".
  const where = { protocol: base.protocol, host, port: base.port, path: base.pathname.replace(/\/$/, '') + path };
  return http.request({ ...where, agent, ...options });
}

async function replyTo(request: http.ClientRequest, body?: object): Promise<http.IncomingMessage> {
  return ((await once(request.end(body && JSON.stringify(body)), 'response')) as [http.IncomingMessage])[0];
}

/** Gives the connection on which the other end has proved to be the broker that wrote the token. */
async function prove(target: AdminTarget, agent: http.Agent, local: LocalToken): Promise<Socket> {
  const challenge = drawToken();
  const request = open(target, agent, '/ready', { headers: { [CHALLENGE_HEADER]: challenge } });
  const timer = setTimeout(() => request.destroy(new Error('nothing came back')), PROOF_MS);
  try {
    const response = await replyTo(request);
    const { socket, headers } = response;
    if (!isSameSecret(String(headers[PROOF_HEADER]), proofOf(local.token, challenge, socket))) {
      throw new Error('something else has that port');
    }
    await once(response.resume(), 'end');
    return socket;
  } catch (error) {
    throw stale(local, messageOf(error));
  } finally {
    clearTimeout(timer);
  }
}

async function refusalOf(response: http.IncomingMessage, { authorization }: AdminTarget): Promise<Error> {
  const refusal = (await json(response).catch(() => null)) as { message?: unknown } | null;
  if (typeof refusal?.message !== 'string') return new Error(`status ${response.statusCode}`);
  if (response.statusCode !== 401) return new VarveError('usage', refusal.message);
  const local = `On its machine, an account that can read ${TOKEN_FILE} in its --data-dir needs none, nor --admin.`;
  const message = authorization
    ? `${refusal.message} Check them.`
    : `The broker wants credentials. ${ADD_CREDENTIALS} ${local}`;
  return new VarveError('usage', message);
}

function explain(cause: unknown, { base, tls }: AdminTarget): VarveError {
  if (cause instanceof VarveError) return cause;
  const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const check = `--admin names the admin port${tls?.cert ? ' and that the broker trusts --client-cert' : ''}`;
  const message =
    systemCode(cause) === 'ECONNRESET'
      ? `${base.origin} closed the connection before it was done. See the broker's log, and check that ${check}.`
      : `No Varve admin port answers at ${base.origin} (${reason}). Start one with "varve serve", or name another with --admin URL.`;
  return explainTls(cause, base.origin) ?? new VarveError('unavailable', message, { cause });
}

/**
 * Calls the admin API and yields the JSON objects of its reply. This is not `fetch`, which gives up on a reply after
 * five minutes: an offload may take longer. For several calls, pass what `findAdmin` gives, which asks for a password once.
 */
export async function* callAdmin<Reply>(
  admin: AdminFlags | AdminTarget,
  path: string,
  body?: object,
  method = body ? 'POST' : 'GET',
): AsyncGenerator<Reply> {
  const target = 'base' in admin ? admin : await findAdmin(admin);
  const { base, authorization, tls, local } = target;
  const pool = { keepAlive: true, maxSockets: 1 };
  // With the local token, the proof takes the place of the certificate's check.
  const trust = local ? { rejectUnauthorized: false } : tls;
  const agent = base.protocol === 'https:' ? new https.Agent({ ...pool, ...trust }) : new http.Agent(pool);
  try {
    const proven = local && (await prove(target, agent, local));
    const headers = { ...(body && { 'content-type': 'application/json' }), ...(authorization && { authorization }) };
    const request = open(target, agent, path, { method, headers }).on('error', () => {});
    // Nothing is sent before `end`.
    if (local && (await once(request, 'socket'))[0] !== proven) throw stale(local, 'it closed the connection');
    const response = await replyTo(request, body);
    if (response.statusCode !== 200) throw await refusalOf(response, target);
    for await (const line of createInterface({ input: response })) yield JSON.parse(line) as Reply;
  } catch (cause) {
    throw explain(cause, target);
  } finally {
    agent.destroy();
  }
}
