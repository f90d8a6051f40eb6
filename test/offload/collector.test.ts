import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { DeleteTopics } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { filesIn } from '../support/data-files.ts';
import { archivedKeys } from '../support/manifests.ts';
import { createTopic, readValues, until } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';
import { openSite, TICK_MS } from './restore/support.ts';

const DELAY_MS = 10 * 60_000;
const DAY_MS = 24 * 60 * 60_000;
const away = () => Promise.reject(new VarveError('unavailable', 'Away.'));

/** A broker that has just deleted a topic with a segment of its own. */
async function setUp(t, ports = {}, beforeDelete = () => {}) {
  const site = await openSite(t);
  const broker = await site.begin({}, ports);
  await createTopic(broker.wire, 'gone');
  await broker.store('kept');
  await broker.send('secret', 'gone').then(() => broker.offload());
  beforeDelete();
  await broker.wire.call(DeleteTopics, 5, { topicNames: ['gone'] });
  await broker.elapse(TICK_MS);
  const holdsSecret = () => filesIn(site.folder, 'segments').some((path) => readFileSync(path).includes('secret'));
  return { site, broker, holdsSecret };
}

test('a deleted topic leaves the disk at once and the archive after the delay, and nothing else is touched', async (t) => {
  const { site, broker, holdsSecret } = await setUp(t);
  const foreign = ['segments/000000000009-0123456789abcdef.segment', 'manifests/notes', 'notes'];
  for (const key of foreign) writeFileSync(join(site.folder, key), 'theirs');
  t.is(filesIn(broker.dataDir, 'segments').length, 1);
  await broker.elapse(DELAY_MS - TICK_MS);
  t.true(holdsSecret());
  await broker.elapse(2 * TICK_MS);
  await broker.elapse(TICK_MS);
  t.false(holdsSecret());
  for (const key of foreign) t.is(readFileSync(join(site.folder, key), 'utf8'), 'theirs');
  await broker.offload({ evict: true });
  t.deepEqual(await readValues(broker.wire, 't'), ['kept']);
});

test('the delay runs from when the intent is published', async (t) => {
  let isFailing = false;
  const openStore = watchedStore((method, run) => (isFailing && method === 'put' ? away() : run()));
  const { broker, holdsSecret } = await setUp(t, { openStore }, () => (isFailing = true));
  await broker.elapse(2 * DELAY_MS);
  isFailing = false;
  await broker.offload();
  await broker.elapse(DELAY_MS - TICK_MS);
  t.true(holdsSecret());
  await until(() => broker.elapse(TICK_MS).then(() => !holdsSecret()));
});

test('a broker that has been taken over deletes nothing, and the restored one finishes the job', async (t) => {
  let deletes = 0;
  const openStore = watchedStore((method, run) => (method === 'delete' && deletes++, run()));
  const { site, broker, holdsSecret } = await setUp(t, { openStore });
  const { dataDir } = await site.restore({ takeOver: true });
  await broker.elapse(2 * DELAY_MS);
  await broker.failed;
  const second = await site.start({ dataDir });
  await until(() => second.elapse(DELAY_MS).then(() => !holdsSecret()));
  t.is(deletes, 0);
});

test('credentials that may not delete do not hold offload up', async (t) => {
  const openStore = watchedStore((method, run) => (method === 'delete' ? away() : run()));
  const { broker } = await setUp(t, { openStore });
  await until(() => broker.elapse(DELAY_MS).then(() => broker.logs.some(({ msg }) => msg.startsWith('Deleting from'))));
  await t.notThrowsAsync(broker.store('more'));
});

test('an upload that worked but reported failure is deleted, and one that is under way is not', async (t) => {
  const site = await openSite(t);
  let attempts = 0;
  const openStore = watchedStore(async (method, run) => {
    const result = await run();
    if (method === 'putFile' && attempts++ === 0) await away();
    if (method === 'putFile') site.clock.advance(TICK_MS);
    return result;
  });
  const broker = await site.begin({}, { openStore });
  await t.throwsAsync(broker.store('a'));
  await broker.offload({ evict: true });
  t.is(site.keys('segments').length, 2);
  for (let round = 0; round < 3; round++) await broker.elapse(DELAY_MS);
  t.deepEqual(site.keys('segments'), archivedKeys(site.folder));
  t.deepEqual(await readValues(broker.wire, 't'), ['a']);
});

test('old manifests go within a day of quiet, also those from before a restore', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a', 'b');
  await first.stop();
  const old = site.keys('manifests');
  const second = await site.startRestored();
  await second.elapse(TICK_MS);
  await second.elapse(DAY_MS);
  await until(() => second.elapse(DELAY_MS).then(() => !site.keys('manifests').some((key) => old.includes(key))));
  await second.stop();
  t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b']);
});

test('a checkpoint that is taken during an outage names the keys that its segments get later', async (t) => {
  const site = await openSite(t);
  let isAway = false;
  const openStore = watchedStore((_, run) => (isAway ? away() : run()));
  const broker = await site.begin({}, { openStore, minCheckpointBytes: 100_000 });
  await broker.store('a');
  isAway = true;
  await t.throwsAsync(broker.store('b'));
  await broker.elapse(TICK_MS);
  isAway = false;
  await broker.offload();
  const { dataDir, manifestCount } = await site.restore({ takeOver: true });
  t.is(manifestCount, 1);
  t.deepEqual(await readValues((await site.start({ dataDir })).wire, 't'), ['a', 'b']);
});
