import { readFile } from 'node:fs/promises';

/** The build writes it from the handlers' types. It is the same file whether this one runs from src or from dist. */
export const REPLIES_FILE = new URL('../../../dist/admin/openapi/replies.json', import.meta.url);

/** By method and path, and then by media type. */
export type Replies = Record<string, Record<string, { schema?: object }>>;

/** Before a build there are none. */
export async function readReplies(): Promise<Replies> {
  return JSON.parse(await readFile(REPLIES_FILE, 'utf8').catch(() => '{}')) as Replies;
}
