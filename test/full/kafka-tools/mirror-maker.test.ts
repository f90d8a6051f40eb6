import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { installConnect, startKafka } from '../../../tools/services/kafka.ts';
import { eventually } from '../../compat/support/eventually.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { clientOf, printed, programs } from '../clients/programs.ts';
import { observe, samples, type Stored } from '../clients/support/observer.ts';
import { java } from '../clients/support/run.ts';
import { evict, serve } from '../clients/support/varve.ts';
import { background } from './background.ts';

const COUNT = 300;

async function siteAt(t: ExecutionContext, broker: { address: string }) {
  return { ...broker, ...(await observe(t, broker)), client: await clientOf(programs['confluent-kafka'], broker) };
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

/** The group `billing` has read all of the source's `orders`. */
async function checkMirror(t: ExecutionContext, source: Site, target: Site) {
  const topicsBefore = await source.topics();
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
  await mirrorMaker.stop('SIGKILL');
  const unread = printed(await target.read('orders')).filter((line) => !copied.has(line));
  t.deepEqual(await target.client.consume('orders', 'billing', COUNT), unread);
  t.deepEqual(await source.topics(), topicsBefore);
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
  await checkMirror(t, origin, first);

  await evict(t, active, 'orders');
  await checkMirror(t, first, second);
});
