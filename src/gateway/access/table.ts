// The one place that decides who may send what. A broker that serves an API without a row does not start.
import type { Access } from '../../security/access.ts';
import type { Handler } from '../handler.ts';
import { Gate } from './gate.ts';
import { OPEN } from './row.ts';
import { CLUSTER_ROWS } from './rows/cluster.ts';
import { CONFIG_ROWS } from './rows/configs.ts';
import { GROUP_ROWS } from './rows/groups.ts';
import { OFFSET_ROWS } from './rows/offsets.ts';
import { RECORD_ROWS } from './rows/records.ts';
import { TOPIC_ROWS } from './rows/topics.ts';
import { TRANSACTION_ROWS } from './rows/transactions.ts';

const TABLE = new Map([
  ...[...RECORD_ROWS, ...TOPIC_ROWS, ...GROUP_ROWS, ...OFFSET_ROWS],
  ...[...TRANSACTION_ROWS, ...CONFIG_ROWS, ...CLUSTER_ROWS],
]);

/** Puts each handler behind its row. While sign-in is off it only checks that there is one. */
export function guardedHandlers(handlers: readonly Handler[], { isEnforced }: Pick<Access, 'isEnforced'>): Handler[] {
  return handlers.map((handler) => {
    const { key, name } = handler.api;
    const rule = TABLE.get(key);
    if (!rule) throw new Error(`${name} is served, but has no row in the table of permissions.`);
    if (!isEnforced || rule === OPEN) return handler;
    const handle: Handler['handle'] = (request, services, call) =>
      rule(request, new Gate(services, call), (allowed) => handler.handle(allowed, services, call));
    return { ...handler, handle };
  });
}
