import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import * as http from 'node:http';
import * as https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TOKEN_FILE, type TokenFile } from '../../src/admin/local-token.ts';

export interface Ask extends https.RequestOptions {
  /** The Authorization header. */
  as?: string;
  body?: object | string;
}

/** One request on a connection of its own. Unlike `fetch`, this can set any header, and trust a private authority. */
export async function ask(url: string, { as, body, headers, ...options }: Ask = {}) {
  const sent = (url.startsWith('https') ? https : http).request(url, {
    ...{ agent: false, method: body ? 'POST' : 'GET', ...options },
    headers: { ...(as && { authorization: as }), ...(body && { 'content-type': 'application/json' }), ...headers },
  });
  sent.end(typeof body === 'object' ? JSON.stringify(body) : body);
  const [response] = (await once(sent, 'response')) as [http.IncomingMessage];
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

export async function tokenFileIn(folder: string): Promise<TokenFile> {
  return JSON.parse(await readFile(join(folder, TOKEN_FILE), 'utf8'));
}
