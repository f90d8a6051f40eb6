import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { DeleteTopics, Produce } from '../../src/protocol/generated/messages.ts';
import { JOURNAL_CAPACITY_BYTES } from '../../src/storage/journal/journal-file.ts';
import { journalCapacityFor } from '../../src/storage/room/sizes.ts';
import { VarveError } from '../../src/system/errors.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { metricsOf } from '../support/metrics.ts';
import { batchOf, createTopic, produce, readValues, until } from '../support/records.ts';
import { commitOffset, numberedProducer } from '../support/refusals.ts';
import { smallDisk } from '../support/small-disk.ts';
import { isJournalWrite, watchedDisk } from '../support/watched-disk.ts';
import { watchedStore } from '../support/watched-store.ts';

const MIB = 1024 * 1024;
const REFUSED = 'varve_writes_refused{cause="disk"}';

/** A disk of 16 MiB, shared out as a real one is, and an archive elsewhere. */
async function setUp(t) {
  const [dataDir, folder] = [await temporaryFolder(t), await temporaryFolder(t)];
  const small = smallDisk(dataDir, 16 * MIB);
  const clock = new FakeClock();
  const bucket = { isAway: false };
  const openStore = watchedStore((_, run) =>
    bucket.isAway ? Promise.reject(new VarveError('unavailable', 'It is away.')) : run(),
  );
  const ports = { ...small.ports, clock, openStore, journalCapacityBytes: 2 * MIB };
  const start = () => startTestBroker(t, { dataDir, archive: pathToFileURL(folder).href }, ports);
  const broker = await start();
  const wire = await broker.connect();
  await createTopic(wire, 't');
  const eventually = (holds) => until(async () => (clock.advance(1000), holds(await metricsOf(broker))));
  return { small, bucket, broker, wire, start, eventually, dataDir, ...numberedProducer(broker, wire, clock, 200_000) };
}

test('near a full disk producers are refused, the rest goes on, and offload ends it', async (t) => {
  const { small, bucket, broker, wire, stored, sendUntilRefused, sendUntilTaken } = await setUp(t);
  await createTopic(wire, 'other');
  bucket.isAway = true;
  const refusal = await sendUntilRefused();
  t.like(refusal, { errorCode: ErrorCode.KAFKA_STORAGE_ERROR, baseOffset: -1 });
  t.regex(refusal.errorMessage, /disk is nearly full: .* is free/);
  t.true(stored.length * 200_000 > 8 * MIB, 'half of the disk holds records');
  t.like(await metricsOf(broker), { [REFUSED]: 1, 'varve_writes_refused{cause="backlog"}': 0 });
  t.true(broker.logs.some(({ msg }) => /^Producers are refused.*nearly full/.test(msg)));

  t.is(await commitOffset(wire, 1n), ErrorCode.NONE);
  t.deepEqual(await readValues(wire, 't'), stored);
  t.is((await wire.call(DeleteTopics, 4, { topicNames: ['other'], timeoutMs: 1000 })).responses[0].errorCode, 0);
  t.true(small.freeBytes() > MIB);
  const topicData = [{ name: 't', partitionData: [{ index: 0, records: batchOf(['old']) }] }];
  const { responses } = await wire.call(Produce, 3, { acks: 1, timeoutMs: 1000, topicData });
  t.is(responses[0].partitionResponses[0].errorCode, ErrorCode.NOT_LEADER_OR_FOLLOWER);

  bucket.isAway = false;
  await sendUntilTaken();
  t.deepEqual(await readValues(wire, 't'), stored);
});

test('more than the disk holds passes through it, whatever --local-size says', async (t) => {
  const { broker, wire, stored, sendUntilTaken } = await setUp(t);
  while (stored.length < 100) await sendUntilTaken();
  t.deepEqual(await readValues(wire, 't'), stored);
  t.false(broker.logs.some(({ msg }) => /failed|ballast/.test(msg)));
});

test('when another program takes every free byte, the tail is still archived and groups go on', async (t) => {
  const { small, wire, dataDir, stored, eventually, sendUntilRefused, sendUntilTaken } = await setUp(t);
  for (let i = 0; i < 2; i++) await sendUntilTaken();
  await commitOffset(wire, 0n);
  await eventually(() => readdirSync(join(dataDir, 'ballast')).length >= 10);
  small.fill();
  await eventually((metrics) => metrics[REFUSED] === 1 && metrics.varve_backlog_bytes === 0);
  t.is((await sendUntilRefused()).errorCode, ErrorCode.KAFKA_STORAGE_ERROR);
  t.is(await commitOffset(wire, 1n), ErrorCode.NONE);
  t.deepEqual(await readValues(wire, 't'), stored);
  small.takenBytes = 0;
  await sendUntilTaken();
  t.deepEqual(await readValues(wire, 't'), stored);
});

test('a program that takes all that is freed fails no flush, and no restart is needed', async (t) => {
  const { small, broker, wire, dataDir, stored, eventually, send, sendUntilTaken } = await setUp(t);
  await sendUntilTaken();
  await eventually(() => readdirSync(join(dataDir, 'ballast')).length >= 7);
  let failure;
  void broker.failed.then((error) => (failure = error));
  small.takenBytes = 100 * MIB;
  // These come before the broker has looked.
  for (let i = 0; i < 10; i++) await send();
  await eventually((metrics) => metrics[REFUSED] === 1 && metrics.varve_backlog_age_seconds > 30);
  t.deepEqual(await readValues(wire, 't'), stored);
  small.takenBytes = 0;
  await sendUntilTaken();
  await broker.offload({ evict: true });
  t.deepEqual(await readValues(wire, 't'), stored);
  t.is(failure, undefined);
});

test('a start on a full disk serves reads, on the ballast and then on the blocks of the journal', async (t) => {
  const { small, broker, start, stored, sendUntilTaken } = await setUp(t);
  await sendUntilTaken();
  await broker.offload({ evict: true });
  await broker.stop();
  for (let round = 0; round < 2; round++) {
    small.fill();
    const again = await start();
    t.deepEqual(await readValues(await again.connect(), 't'), stored);
    await again.stop();
  }
});

test('a start writes little, and flushes only ever go over blocks that are there', async (t) => {
  const writes = [];
  let holeCount = 0;
  const disk = watchedDisk(async (step, run) => {
    const isZeros = step.bytes?.every((byte) => byte === 0);
    const known = writes.findLast((each) => each.isZeros)?.end ?? 4096;
    if (isJournalWrite(step) && !isZeros && step.position + step.bytes.length > known) holeCount++;
    const result = await run();
    if (isJournalWrite(step)) writes.push({ isZeros, end: step.position + step.bytes.length });
    return result;
  });
  const wire = await (await startTestBroker(t, {}, { disk })).connect();
  t.true(Math.max(...writes.map(({ end }) => end)) < MIB);
  await createTopic(wire, 't');
  for (let i = 0; i < 5; i++) t.is((await produce(wire, 't', 0, batchOf(['x'.repeat(900_000)]))).baseOffset, i);
  t.is(holeCount, 0);
});

test('any other failure to allocate is a failed sync, and ends the writes', async (t) => {
  let isBroken = false;
  const disk = watchedDisk((step, run) =>
    isBroken && isJournalWrite(step) && !step.bytes.some(Boolean) ? Promise.reject(new Error('EIO')) : run(),
  );
  const broker = await startTestBroker(t, {}, { disk });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  isBroken = true;
  t.is((await produce(wire, 't', 0, batchOf(['x'.repeat(900_000)]))).errorCode, ErrorCode.KAFKA_STORAGE_ERROR);
  t.regex((await broker.failed).message, /journal failed: EIO/);
});

test('the journal takes an eighth of a small disk, and a tiny disk is refused', (t) => {
  t.is(journalCapacityFor('d', 64 * MIB), 8 * MIB);
  t.is(journalCapacityFor('d', Infinity), JOURNAL_CAPACITY_BYTES);
  t.throws(() => journalCapacityFor('d', 16 * MIB), { message: /disk of 16.0 MiB.*48.0 MiB or more/ });
});
