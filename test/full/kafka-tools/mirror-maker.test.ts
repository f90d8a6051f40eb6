import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { Connection } from '../../../src/client/connection.ts';
import { installConnect, startKafka } from '../../../tools/services/kafka.ts';
import { eventually } from '../../../src/compat/eventually.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { clientOf, printed, programs } from '../clients/programs.ts';
import { observe, PARTITIONS, samples, type Stored } from '../clients/support/observer.ts';
import { java } from '../clients/support/run.ts';
import { evict, serve } from '../clients/support/varve.ts';
import { background } from './background.ts';
import { commitOffsets, deleteFrom, PROFILES, readProfiles, writeProfiles } from './mirror-data.ts';

const COUNT = 300;

async function siteAt(t: ExecutionContext, broker: { address: string }) {
  const wire = await Connection.open(broker.address);
  t.teardown(() => wire.close());
  return {
    ...broker,
    wire,
    ...(await observe(t, broker)),
    client: await clientOf(programs['confluent-kafka'], broker),
  };
}

type Site = Awaited<ReturnType<typeof siteAt>>;

/** Runs MirrorMaker on the configuration in the manual, with only the addresses changed. */
async function mirror(t: ExecutionContext, source: Site, target: Site) {
  const page = await readFile(new URL('../../../docs/migration.md', import.meta.url), 'utf8');
  const properties = /```properties\n(.*?)```/s
    .exec(page)![1]
    .replace('source.example.com:9092', source.address)
    .replace('target.example.com:9092', target.address);
  if (properties.includes('example.com'))
    throw new Error('The manual names an address that this test does not replace');
  const file = join(await temporaryFolder(t), 'mirror.properties');
  await writeFile(file, properties);
  return background(t, java(await installConnect(), 'org.apache.kafka.connect.mirror.MirrorMaker', file));
}

const contents = (records: Stored[]) => records.map(({ partition, key, value }) => ({ partition, key, value }));

async function checkCopy(t: ExecutionContext, source: Site, target: Site) {
  const originals = await source.read('orders');
  await eventually('the records', async () => (await target.read('orders')).length >= originals.length);
  t.deepEqual(contents(await target.read('orders')), contents(originals));
}

/** How many records of each partition of `orders` lie before the group's offset. */
async function progressOf(site: Site, group: string) {
  const [offsets, records] = [await site.offsets(group, 'orders'), await site.read('orders')];
  return offsets.map(
    (next, index) => records.filter(({ partition, offset }) => partition === index && offset < next).length,
  );
}

/** `audit` moves into the records that came since `billing` stopped, and `idle` stays before all that is copied. */
async function checkLaggingGroups(t: ExecutionContext, source: Site, target: Site) {
  const records = await source.read('orders');
  const nearEnd = PARTITIONS.map((index) => records.filter(({ partition }) => partition === index).at(-10)!.offset);
  await commitOffsets(source.wire, 'audit', nearEnd);
  await eventually('the lagging group to be translated', async () =>
    (await target.offsets('audit', 'orders')).every((offset) => offset >= 0),
  );
  const [read, passed] = [await progressOf(source, 'audit'), await progressOf(target, 'audit')];
  t.true(
    passed.every((count, index) => count <= read[index]),
    `It has read ${read}, and resumes after ${passed}`,
  );
  t.deepEqual(await target.offsets('idle', 'orders'), [-1, -1, -1]);
}

/** What only the first copy checks, since it is MirrorMaker's doing whatever the source, and takes a checkpoint's time. */
async function checkDetails(t: ExecutionContext, source: Site, target: Site) {
  const drafts = contents(await source.read('drafts'));
  await eventually('the drafts', async () => (await target.read('drafts')).length === drafts.length);
  await eventually('the profiles', async () => (await readProfiles(target.wire)).length === PROFILES.length);
  await deleteFrom(source.wire, { wholeTopic: 'drafts', recordsOf: 'profiles' });
  await checkLaggingGroups(t, source, target);
  t.deepEqual(contents(await target.read('drafts')), drafts);
  t.deepEqual(await readProfiles(target.wire), PROFILES);
}

/** The group `billing` has read all of the source's `orders`. */
async function checkMirror(t: ExecutionContext, source: Site, target: Site, checkMore?: typeof checkDetails) {
  const mirrorMaker = await mirror(t, source, target);
  await checkCopy(t, source, target);
  await eventually('the group to be translated', () => target.hasConsumed('billing', 'orders'));
  t.like(await target.configs('orders'), {
    'retention.ms': '-1',
    'retention.bytes': '-1',
    'max.message.bytes': '2000000',
  });
  const copied = new Set(printed(await target.read('orders')));

  // What comes later is copied too, and is just what the group has left to read.
  await source.write('orders', samples(COUNT, copied.size));
  await checkCopy(t, source, target);
  await checkMore?.(t, source, target);
  await mirrorMaker.stop('SIGKILL');
  const unread = printed(await target.read('orders')).filter((line) => !copied.has(line));
  t.deepEqual(await target.client.consume('orders', 'billing', COUNT), unread);
}

test('MirrorMaker 2 copies records and group offsets from Kafka to Varve, and on to another Varve', async (t) => {
  const small = { 'offsets.topic.num.partitions': 1, 'transaction.state.log.num.partitions': 1 };
  const [kafka] = await Promise.all([
    startKafka({ ...small, 'group.initial.rebalance.delay.ms': 0 }),
    installConnect(),
  ]);
  t.teardown(async () => void (await kafka.stop()));
  const [active, standby] = [await serve(t), await serve(t)];
  const [origin, first, second] = await Promise.all([kafka, active, standby].map((broker) => siteAt(t, broker)));

  // The aborted records must stay behind, which shifts every offset.
  await origin.create('drafts');
  await origin.create('orders', {
    'retention.ms': 86_400_000,
    'retention.bytes': 1 << 30,
    'max.message.bytes': 2_000_000,
  });
  await origin.client.produce('drafts', ['none'], samples(COUNT));
  await origin.client.copy('drafts', 'clerks', COUNT, 'orders', 'abort');
  await origin.client.copy('drafts', 'clerks', COUNT, 'orders', 'commit');
  await origin.client.consume('orders', 'billing', COUNT);
  for (const group of ['audit', 'idle']) await commitOffsets(origin.wire, group, [1, 1, 1]);
  await writeProfiles(origin.wire);
  await checkMirror(t, origin, first, checkDetails);
  t.deepEqual(await origin.topics(), ['orders', 'profiles']);

  await evict(t, active, 'orders');
  const topicsBefore = await first.topics();
  await checkMirror(t, first, second);
  t.deepEqual(await first.topics(), topicsBefore);

  await eventually('the compaction', async () => (await readProfiles(first.wire)).length < PROFILES.length);
  t.deepEqual(await readProfiles(first.wire), PROFILES.slice(-2));
  t.deepEqual((await readProfiles(second.wire)).slice(-2), PROFILES.slice(-2));
});
