import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { openStore } from '../../../src/offload/stores/open-store.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { readValues } from '../../support/records.ts';
import { openSite } from '../restore/support.ts';

export function keysOf(site) {
  return ['segments', 'manifests', 'claims', 'moves'].flatMap((kind) =>
    existsSync(join(site.folder, kind)) ? readdirSync(join(site.folder, kind)).map((name) => `${kind}/${name}`) : [],
  );
}

export async function restoredValues(site, options = {}) {
  const broker = await site.startRestored({ takeOver: true, ...options });
  return readValues(broker.wire, 't').finally(() => broker.stop());
}

/** A stopped broker whose archive `old` holds `a` and `b`, which are evicted, and `c`. */
export async function setUp(t, options = {}, ports = {}) {
  const [old, goal] = [await openSite(t), await openSite(t)];
  const first = await old.begin(options, ports);
  await first.store('a', 'b');
  await first.offload({ evict: true });
  await first.store('c');
  await first.stop();

  /** `around` sees each call to either store, and `away` makes those of a side fail. */
  const stores = { away: new Set(), around: (side, method, run, args) => run(...args) };
  function open(location) {
    const [store, side] = [openStore(location), location.url === old.archive ? 'old' : 'goal'];
    const call =
      (method) =>
      async (...args) => {
        if (side === 'old' && method === 'delete') t.fail('a move deleted from the old archive');
        if (stores.away.has(side)) throw new VarveError('unavailable', `The ${side} archive is away.`);
        return stores.around(side, method, (...given) => store[method](...given), args);
      };
    const methods = ['check', 'put', 'putFile', 'get', 'list', 'delete'].map((name) => [name, call(name)]);
    return { ...Object.fromEntries(methods), close: () => store.close() };
  }

  const lines = [];
  const logger = pino({ level: 'info' }, { write: (line) => void lines.push(JSON.parse(line).msg) });
  const start = (flags = {}, given = {}) =>
    old.start(
      { ...options, archive: undefined, dataDir: first.dataDir, ...flags },
      { ...ports, logger, openStore: open, ...given },
    );
  const move = (flags = {}, given = {}) => start({ archive: goal.archive, moveArchive: true, ...flags }, given);
  /** Makes the goal fail for each write of a key that starts so. */
  function block(prefix) {
    const before = stores.around;
    stores.around = (side, method, run, args) =>
      side === 'goal' && method.startsWith('put') && args[0].startsWith(prefix)
        ? Promise.reject(new VarveError('unavailable', 'The write is blocked.'))
        : run(...args);
    return () => (stores.around = before);
  }
  return { old, goal, dataDir: first.dataDir, stores, lines, start, move, block };
}
