import { cpSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import Sqlite from 'better-sqlite3';
import { DeleteTopics, InitProducerId } from '../../src/protocol/generated/messages.ts';
import { readHeader, writeHeader } from '../../src/storage/journal/format.ts';
import { QUIET_MS } from '../../src/storage/journal/confirmer.ts';
import { repair } from '../repair/support.ts';
import { startTestBroker } from '../support/broker.ts';
import { crashCopy, flipBit } from '../support/data-files.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf, createTopic, produce, readValues } from '../support/records.ts';

/** A crashed broker with one sealed record and three more in the journal, each in a flush of its own. */
async function crashed(t) {
  const clock = new FakeClock(Date.now());
  const broker = await startTestBroker(t, {}, { clock, journalCapacityBytes: 64 * 4096 });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['sealed']));
  await broker.offload();
  for (const value of ['first', 'second', 'third']) await produce(wire, 't', 0, batchOf([value]));
  const dataDir = await crashCopy(t, broker.dataDir);
  return { broker, wire, clock, dataDir, journal: join(dataDir, 'journal') };
}

async function valuesAfterStart(t, options) {
  const broker = await startTestBroker(t, options);
  return { values: await readValues(await broker.connect(), 't'), log: broker.logs.map(({ msg }) => msg).join('\n') };
}

function replaceCatalog(dataDir, from) {
  for (const name of ['catalog.db', 'catalog.db-wal']) {
    rmSync(join(dataDir, name), { force: true });
    if (from && existsSync(join(from, name))) cpSync(join(from, name), join(dataDir, name));
  }
}

test('a crash loses nothing that was acknowledged', async (t) => {
  const { dataDir } = await crashed(t);
  t.deepEqual((await valuesAfterStart(t, { dataDir })).values, ['sealed', 'first', 'second', 'third']);
});

test('a torn last flush is dropped and reported', async (t) => {
  const { dataDir, journal } = await crashed(t);
  flipBit(journal, 'third');
  const { values, log } = await valuesAfterStart(t, { dataDir });
  t.deepEqual(values, ['sealed', 'first', 'second']);
  t.regex(log, /Dropped the last flush/);
});

test('once appends have paused, damage to the last flush is no longer taken for a tear', async (t) => {
  const { broker, wire, clock } = await crashed(t);
  clock.advance(2 * QUIET_MS);
  // Any reply to a Produce waits for the journal, and one that is refused adds nothing to it.
  await produce(wire, 't', 9, batchOf(['nowhere']));
  const [whole, rotten] = [await crashCopy(t, broker.dataDir), await crashCopy(t, broker.dataDir)];
  t.is((await valuesAfterStart(t, { dataDir: whole })).values.length, 4);
  flipBit(join(rotten, 'journal'), 'third');
  await t.throwsAsync(startTestBroker(t, { dataDir: rotten }), { message: /is damaged at/ });
});

for (const [name, harm, message, kept] of [
  ['damage before the last flush', (path) => flipBit(path, 'second'), /is damaged at/, ['sealed', 'first']],
  ['a damaged header', (path) => flipBit(path, 13), /damaged header/, ['sealed', 'first', 'second', 'third']],
  ['a journal that is cut short', (path) => truncateSync(path, 3 * 4096), /is cut short/, ['sealed', 'first']],
  ['a missing journal', (path) => rmSync(path), /is missing/, ['sealed']],
]) {
  test(`${name} stops the start, until it is repaired`, async (t) => {
    const { dataDir, journal } = await crashed(t);
    harm(journal);
    const before = existsSync(journal) ? readFileSync(journal) : undefined;
    const error = await t.throwsAsync(startTestBroker(t, { dataDir }), { message });
    t.regex(error.message, /varve repair/);
    const copy = join((await repair(dataDir)).setAside, 'journal');
    t.deepEqual((await valuesAfterStart(t, { dataDir })).values, kept);
    t.deepEqual(existsSync(copy) ? readFileSync(copy) : undefined, before);
  });
}

test('a catalog that is lost or out of date is refused, and the right one still works', async (t) => {
  const { broker, wire, dataDir: early } = await crashed(t);
  await createTopic(wire, 'later');
  await produce(wire, 'later', 0, batchOf(['x']));
  const sameRun = await crashCopy(t, broker.dataDir);
  replaceCatalog(sameRun, early);
  await t.throwsAsync(startTestBroker(t, { dataDir: sameRun }), { message: /catalog lacks the topic.*varve repair/ });

  await broker.stop();
  const dataDir = await crashCopy(t, broker.dataDir);
  replaceCatalog(dataDir, early);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /older than the journal.*varve repair/ });
  replaceCatalog(dataDir);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /catalog beside it is new.*varve repair/ });
  replaceCatalog(dataDir, broker.dataDir);
  t.is((await valuesAfterStart(t, { dataDir })).values.length, 4);
});

test('formats newer than this build are refused by name', async (t) => {
  const { dataDir, journal } = await crashed(t);
  const bytes = readFileSync(journal);
  writeHeader(bytes.subarray(0, 4096), { ...readHeader(bytes), version: 99 });
  writeFileSync(journal, bytes);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /journal has format 99.*newer Varve/ });
  new Sqlite(join(dataDir, 'catalog.db')).exec('pragma user_version = 98').close();
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /catalog has format 98.*newer Varve/ });
});

test('a second broker on the same data directory is refused', async (t) => {
  const first = await startTestBroker(t);
  await t.throwsAsync(startTestBroker(t, { dataDir: first.dataDir }), { message: /Another broker is using/ });
  t.truthy(await createTopic(await first.connect(), 't'));
});

test("a deleted topic's records stay gone, also under its old name", async (t) => {
  const { broker, wire } = await crashed(t);
  await wire.call(DeleteTopics, 4, { topicNames: ['t'], timeoutMs: 1000 });
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['new']));
  t.deepEqual((await valuesAfterStart(t, { dataDir: await crashCopy(t, broker.dataDir) })).values, ['new']);
});

test("a producer's retries are known after a crash, from the catalog and from the journal, and its id is not reused", async (t) => {
  const { broker, wire } = await crashed(t);
  const { producerId } = await wire.call(InitProducerId, 4, { transactionalId: null });
  const batches = [0, 1].map((baseSequence) => batchOf(['x'], { producerId, producerEpoch: 0, baseSequence }));
  await produce(wire, 't', 0, batches[0]);
  await broker.offload();
  await produce(wire, 't', 0, batches[1]);
  const again = await (await startTestBroker(t, { dataDir: await crashCopy(t, broker.dataDir) })).connect();
  for (const [index, batch] of batches.entries()) t.is((await produce(again, 't', 0, batch)).baseOffset, 4 + index);
  t.is((await readValues(again, 't')).length, 6);
  t.true((await again.call(InitProducerId, 4, { transactionalId: null })).producerId > producerId);
});

test('a journal from an earlier run is refused', async (t) => {
  const { dataDir, journal } = await crashed(t);
  const earlier = readFileSync(journal);
  await (await startTestBroker(t, { dataDir })).stop();
  writeFileSync(journal, earlier);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /from an earlier run/ });
});

test('a catalog that the ring has overtaken is not taken for a damaged journal', async (t) => {
  const { broker, wire, dataDir: early } = await crashed(t);
  for (let i = 0; i < 10; i++) await produce(wire, 't', 0, batchOf(['x'.repeat(50_000)]));
  await broker.offload();
  const dataDir = await crashCopy(t, broker.dataDir);
  replaceCatalog(dataDir, early);
  await t.throwsAsync(startTestBroker(t, { dataDir }), { message: /older than the journal.*varve repair/ });
});
