import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { restoreDataDir } from '../../../src/restore.ts';
import { systemClock } from '../../../src/system/clock.ts';
import { systemDisk } from '../../../src/system/disk.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { filesIn } from '../../support/data-files.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, createTopic, produce } from '../../support/records.ts';

export const TICK_MS = 10_000;

/** A folder archive that outlives its brokers. They share one fake clock, so nothing happens unless a test moves it. */
export async function openSite(t) {
  const folder = await temporaryFolder(t);
  const archive = pathToFileURL(folder).href;
  const clock = new FakeClock();

  async function start(options = {}, ports = {}) {
    const broker = await startTestBroker(t, { archive, ...options }, { clock, ...ports });
    const wire = await broker.connect();
    const send = (value, topic = 't', partition = 0) => produce(wire, topic, partition, batchOf([value]));
    /** Each value in a segment and a manifest of its own. */
    async function store(...values) {
      for (const value of values) await send(value).then(() => broker.offload());
    }
    async function elapse(ms) {
      clock.advance(ms);
      await broker.rewritten();
    }
    return { ...broker, wire, send, store, elapse };
  }

  async function restore(options = {}, ports = {}) {
    const dataDir = options.dataDir ?? (await temporaryFolder(t));
    const parts = { clock: systemClock, disk: systemDisk, openCatalog: openSqliteCatalog, ...ports };
    return { dataDir, ...(await restoreDataDir(parts, { archive, ...options, dataDir })) };
  }

  return {
    ...{ folder, archive, clock, start, restore },
    /** A first broker, with the topic `t`. */
    async begin(options = {}, ports = {}) {
      const broker = await start(options, ports);
      await createTopic(broker.wire, 't', 2);
      return broker;
    },
    startRestored: async (options = {}, ports = {}) => start({ dataDir: (await restore(options)).dataDir }, ports),
    keys: (kind) => filesIn(folder, kind).map((path) => `${kind}/${basename(path)}`),
  };
}
