import { on, once } from 'node:events';
import type { ExecutionContext } from 'ava';
import { WebSocket, type ClientOptions } from 'ws';
import type { AdminLimits } from '../../../src/admin/limits.ts';
import type { PortOptions } from '../../../src/admin/port.ts';
import type { RecordPage, ShownRecord } from '../../../src/admin/records/replies.ts';
import type { AdminOptions } from '../../../src/admin/server.ts';
import { systemNetwork } from '../../../src/wiring/network.ts';
import { ask, type Ask } from '../http.ts';

interface HasAdmin {
  adminUrl: string;
}

export const valuesOf = (records: ShownRecord[]) => records.map(({ value }) => value?.text);

/** `rest` follows the path of the topic `t`. */
export async function get({ adminUrl }: HasAdmin, rest: string, options?: Ask) {
  const { status, text } = await ask(`${adminUrl}/topics/t/${rest}`, options);
  return { status, ...JSON.parse(text) };
}

export async function page(broker: HasAdmin, query = '', options?: Ask): Promise<RecordPage> {
  const reply = await get(broker, `records?${query}`, options);
  if (reply.status !== 200) throw new Error(reply.message);
  return reply;
}

/** Every record, oldest first, as the cursors of either direction lead to them. */
export async function walk(broker: HasAdmin, direction: 'forwards' | 'backwards', query: string, options?: Ask) {
  const pages: ShownRecord[][] = [];
  for (let cursor = direction === 'forwards' ? 'from=earliest' : ''; !cursor.endsWith('null');) {
    const { records, next, previous } = await page(broker, `${query}&${cursor}`, options);
    pages.push(records);
    cursor = direction === 'forwards' ? `from=${next}` : `before=${previous}`;
  }
  return (direction === 'forwards' ? pages : pages.reverse()).flat();
}

export interface TailOptions extends ClientOptions {
  /** Null sends none. */
  greeting?: object | string | null;
  topic?: string;
}

export async function openTail(t: ExecutionContext, { adminUrl }: HasAdmin, query = '', options: TailOptions = {}) {
  const { greeting = {}, topic = 't', ...rest } = options;
  const socket = new WebSocket(`${adminUrl.replace('http', 'ws')}/topics/${topic}/tail?${query}`, rest);
  t.teardown(() => socket.terminate());
  const messages = on(socket, 'message', { close: ['close'] });
  socket.on('error', () => {});
  const closed = new Promise<number>((resolve) => socket.once('close', resolve));
  await once(socket, 'open');
  if (greeting !== null) socket.send(typeof greeting === 'string' ? greeting : JSON.stringify(greeting));
  const next = async () => JSON.parse((await messages.next()).value?.[0] ?? '{"type":"closed"}');
  async function take(count: number) {
    const records: ShownRecord[] = [];
    while (records.length < count) {
      const message = await next();
      if (message.type !== 'records') throw new Error(JSON.stringify(message));
      records.push(...message.records);
    }
    return records;
  }
  return { socket, closed, next, take, first: await next() };
}

/** Ports that give the admin port other limits, and reveal what it is made of. */
export function adminPorts(limits: Partial<AdminLimits> = {}) {
  const seen = {} as AdminOptions;
  const startAdmin = (parts: AdminOptions) => systemNetwork.startAdmin(Object.assign(seen, parts));
  const openAdminPort = (place: PortOptions) => systemNetwork.openAdminPort({ ...place, limits });
  return { seen, network: { ...systemNetwork, openAdminPort, startAdmin } };
}
