import { cp } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { formatRaggedEnd } from '../../../src/cli/recovery/torn.ts';
import { systemNetwork, type Network } from '../../../src/wiring/network.ts';
import { restoreDataDir } from '../../../src/restore.ts';
import { systemClock } from '../../../src/system/clock.ts';
import { systemDisk } from '../../../src/system/disk.ts';
import { committedOffset, ends, readCommitted, type Transactor } from '../../gateway/transactions/support.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { createTopic, until } from '../../support/records.ts';
import { startApart } from './support.ts';

const [COORDINATOR, FIRST, SECOND] = [0, 1, 2];

/** Each gateway seals only when told to. Partition 0 is on `FIRST`, and partition 1 and the group on `SECOND`. */
async function startRagged(t, protocol: Transactor['protocol']) {
  const appenders = [];
  const bind: Network['bind'] = async (...where) => {
    const listener = await systemNetwork.bind(...where);
    const serve = (services) => {
      appenders.push(services.log.appender);
      listener.serve(services);
    };
    return { port: listener.port, serve, stop: () => listener.stop() };
  };
  const ports = { network: { ...systemNetwork, bind } };
  const cluster = await startApart(t, protocol, { options: { segmentAge: '1h' }, ports });
  await cluster.move(['t', 1], SECOND);
  const { producer, gateways } = cluster;
  const archive = pathToFileURL(cluster.folder).href;

  async function write(value: string) {
    for (const partition of [0, 1]) await producer.send(value, [partition]);
  }

  async function end(commits: boolean) {
    await producer.end(commits);
    await cluster.completed();
  }

  async function restore(choices: object, inspect?) {
    const dataDir = await temporaryFolder(t);
    const parts = { clock: systemClock, disk: systemDisk, openCatalog: openSqliteCatalog };
    return { dataDir, ...(await restoreDataDir(parts, { archive, dataDir, ...choices }, inspect)) };
  }

  /** Restores the archive as it is now, without the journals in the catalog. */
  async function lose() {
    await createTopic(gateways[0].wire, 'last');
    let [isPublished, dry] = [undefined, undefined];
    await until(async () => {
      dry = await restore({ dryRun: true }, async (catalog) => void (isPublished = await catalog.topicLike('last')));
      return isPublished;
    });
    const copy = await temporaryFolder(t);
    await cp(cluster.folder, copy, { recursive: true });
    const { dataDir, raggedEnd } = await restore({ takeOver: true, archive: pathToFileURL(copy).href });
    t.deepEqual(raggedEnd, dry.raggedEnd);
    const wire = await (await startTestBroker(t, { dataDir })).connect();
    for (const partition of [0, 1]) t.is(new Set(await ends(wire, partition)).size, 1, 'no consumer is stuck');
    const values = [await readCommitted(wire, 0), await readCommitted(wire, 1)];
    return {
      values,
      offset: await committedOffset(wire),
      listing: formatRaggedEnd(raggedEnd).split('\n').slice(1, -1),
    };
  }

  const seal = (...some: number[]) => Promise.all(some.map((gateway) => appenders[gateway].sealAll()));
  return { producer, write, end, seal, lose };
}

for (const [proof, sealed] of Object.entries({ 'its coordinator': [COORDINATOR], 'a marker elsewhere': [FIRST] })) {
  test(`a partition that lost only the marker commits, on the word of ${proof}`, async (t) => {
    const { producer, write, end, seal, lose } = await startRagged(t, 'KIP-890');
    await write('a');
    await producer.sendOffset(1);
    await seal(COORDINATOR, FIRST, SECOND);
    await end(true);
    await seal(...sealed);
    const { values, offset, listing } = await lose();
    t.deepEqual([values, offset], [[['a'], ['a']], 1]);
    t.is(listing[0], `"x", producer ${producer.producerId}, epoch 0`);
    t.is(listing.at(-1), '  t 1: open from offset 0, and will be committed');
  });
}

test("a transaction that lost a partition's records is listed, and a whole one is not", async (t) => {
  const { producer, write, end, seal, lose } = await startRagged(t, 'KIP-890');
  await write('a').then(() => end(true));
  await seal(SECOND);
  await write('b').then(() => end(true));
  await seal(COORDINATOR, FIRST);
  const { values, listing } = await lose();
  t.deepEqual(values, [['a', 'b'], ['a']]);
  t.deepEqual(listing, [
    `"x", producer ${producer.producerId}, epoch 1`,
    '  t 0: records from offset 2, committed at offset 3',
    '  t 1: its part may be missing',
  ]);
});

test('in the older protocol a commit that the coordinator recorded is completed', async (t) => {
  const { write, end, seal, lose } = await startRagged(t, 'older');
  await write('a');
  await seal(SECOND);
  await end(true);
  await seal(COORDINATOR, FIRST);
  t.deepEqual((await lose()).values, [['a'], ['a']]);
});

for (const protocol of ['older', 'KIP-890'] as const) {
  test(`a later commit does not commit the aborted records of a partition that is behind (${protocol})`, async (t) => {
    const { write, end, seal, lose } = await startRagged(t, protocol);
    await write('aborted');
    await seal(SECOND);
    await end(false);
    await write('b').then(() => end(true));
    await seal(COORDINATOR, FIRST);
    const { values, listing } = await lose();
    t.deepEqual(values, [['b'], []]);
    t.true(listing.includes('  t 0: records from offset 2, committed at offset 3'));
  });

  test(`an earlier commit does not commit the open records of a partition that is ahead (${protocol})`, async (t) => {
    const { write, end, seal, lose } = await startRagged(t, protocol);
    await write('a').then(() => end(true));
    await seal(COORDINATOR);
    await write('open');
    await seal(FIRST, SECOND);
    t.deepEqual((await lose()).values, [['a'], ['a']]);
  });
}
