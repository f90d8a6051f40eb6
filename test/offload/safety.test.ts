// What keeps the only copy of a record from being deleted, and offload from wedging.
import { readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { Fetch } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { crashCopy, filesIn } from '../support/data-files.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf, createTopic, produce, readValues, until } from '../support/records.ts';
import { watchedDisk } from '../support/watched-disk.ts';
import { watchedStore } from '../support/watched-store.ts';

async function setUp(t, ports = {}) {
  const folder = await temporaryFolder(t);
  const broker = await startTestBroker(t, { archive: pathToFileURL(folder).href }, ports);
  const wire = await broker.connect();
  await createTopic(wire, 't', 2);
  await broker.offload();
  const send = (value, partition = 0) => produce(wire, 't', partition, batchOf([value]));
  return { broker, wire, send, folder, local: () => filesIn(broker.dataDir, 'segments') };
}

for (const method of ['putFile', 'put']) {
  test(`a copy of the data directory, taken during ${method}, deletes nothing of the original's`, async (t) => {
    let isArmed = false;
    let copy;
    const openStore = watchedStore(async (name, run) => {
      if (isArmed && name === method) copy ??= await crashCopy(t, broker.dataDir);
      return run();
    });
    const { broker, wire, send, folder } = await setUp(t, { openStore });
    isArmed = true;
    await send('a');
    await broker.offload({ evict: true });
    const stored = ['segments', 'manifests'].flatMap((name) => filesIn(folder, name));
    await t.throwsAsync(startTestBroker(t, { dataDir: copy, deleteDelay: 0 }, { identifyFile: undefined }), {
      message: /stale/,
    });
    const after = ['segments', 'manifests'].flatMap((name) => filesIn(folder, name));
    t.deepEqual(
      stored.filter((path) => !after.includes(path)),
      [],
    );
    t.deepEqual(await readValues(wire, 't'), ['a']);
  });
}

test('a segment that the archive has lost is not evicted', async (t) => {
  const { broker, wire, send, folder } = await setUp(t);
  for (const value of ['a', 'b']) {
    await send(value);
    await broker.offload();
  }
  rmSync(filesIn(folder, 'segments')[0]);
  t.like(await broker.offload({ evict: true }), { evictedSegments: 1 });
  t.deepEqual(await readValues(wire, 't'), ['a', 'b']);
  t.true(broker.logs.some(({ msg }) => msg.startsWith('The archive has lost segments/')));
});

test('a segment that is lost before its upload is reported, holds up no other, and can be put back', async (t) => {
  let isAway = false;
  const openStore = watchedStore((_, run) => (isAway ? Promise.reject(new VarveError('unavailable', 'Away.')) : run()));
  const { broker, wire, send, local } = await setUp(t, { openStore });
  isAway = true;
  await send('lost');
  await t.throwsAsync(broker.offload());
  const [path] = local();
  const aside = join(broker.dataDir, 'aside');
  renameSync(path, aside);
  isAway = false;
  await send('later');
  t.like(await broker.offload({ evict: true }), { evictedSegments: 1 });
  await t.throwsAsync(readValues(wire, 't'), { message: 'CORRUPT_MESSAGE at offset 0' });
  renameSync(aside, path);
  await broker.offload({ evict: true });
  t.deepEqual(await readValues(wire, 't'), ['lost', 'later']);
});

test('a full disk evicts what is archived, while running and in recovery', async (t) => {
  const disk = watchedDisk((step, run) => {
    const isFull = step.action === 'write' && step.path.endsWith('.segment') && filesIn(step.path, '..').length > 1;
    return isFull ? Promise.reject(Object.assign(new Error('no space'), { code: 'ENOSPC' })) : run();
  });
  const { broker, send } = await setUp(t, { disk });
  for (const value of ['a', 'b']) {
    await send(value);
    await broker.offload();
  }
  await send('c');
  const again = await startTestBroker(t, { dataDir: await crashCopy(t, broker.dataDir) }, { disk });
  t.deepEqual(await readValues(await again.connect(), 't'), ['a', 'b', 'c']);
  t.true(again.logs.some(({ msg }) => msg.startsWith('The disk is full')));
});

test('an object that is cut short fails only the partitions that it lacks', async (t) => {
  const { broker, wire, send, folder } = await setUp(t);
  await send('whole', 0);
  await send('cut', 1);
  await broker.offload({ evict: true });
  const [path] = filesIn(folder, 'segments');
  truncateSync(path, readFileSync(path).indexOf('cut'));
  const partitions = [0, 1].map((partition) => ({ partition, partitionMaxBytes: 1000 }));
  const { responses } = await wire.call(Fetch, 12, {
    maxWaitMs: 30_000,
    minBytes: 1,
    topics: [{ topic: 't', partitions }],
  });
  t.deepEqual(
    responses[0].partitions.map(({ errorCode }) => errorCode),
    [ErrorCode.NONE, ErrorCode.CORRUPT_MESSAGE],
  );
});

test('a first start gives up on an archive that never answers', async (t) => {
  const clock = new FakeClock();
  const openStore = watchedStore(() => new Promise(() => {}));
  const starting = t.throwsAsync(startTestBroker(t, {}, { clock, openStore }), { message: /did not answer in 20 s/ });
  await until(() => clock.timerCount > 0);
  clock.advance(20_000);
  await starting;
});
