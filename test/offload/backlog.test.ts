import test from 'ava';
import { pino } from 'pino';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { AddPartitionsToTxn, EndTxn, InitProducerId, Produce } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { startTestBroker } from '../support/broker.ts';
import { crashCopy } from '../support/data-files.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { metricsOf } from '../support/metrics.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../support/records.ts';
import { commitOffset, numberedProducer, settle, withTime } from '../support/refusals.ts';
import { watchedStore } from '../support/watched-store.ts';

const LIMIT = 100_000;

async function setUp(t, options = {}) {
  const clock = new FakeClock();
  const bucket = { isAway: false };
  const openStore = watchedStore((method, run) =>
    bucket.isAway && method.startsWith('put') ? Promise.reject(new VarveError('unavailable', 'It is away.')) : run(),
  );
  const lines = [];
  const logger = pino({}, { write: (line) => void lines.push(JSON.parse(line).msg) });
  const ports = { clock, openStore, logger };
  const broker = await startTestBroker(t, options, ports);
  const wire = await broker.connect();
  await createTopic(wire, 't', 2);
  const logged = (pattern) => lines.filter((line) => pattern.test(line));
  return { clock, bucket, ports, broker, wire, logged, ...numberedProducer(broker, wire, clock, 10_000) };
}

test('metrics count the tail and sealed segments, from when the oldest record came, also after a crash', async (t) => {
  const { clock, bucket, ports, broker, wire } = await setUp(t);
  const nothing = { varve_backlog_bytes: 0, varve_backlog_segments: 0, varve_backlog_age_seconds: 0 };
  t.like(await metricsOf(broker), { ...nothing, varve_archive_failures_total: 0 });
  const batch = batchOf(['a']);
  await produce(wire, 't', 0, batch);
  clock.advance(7000);
  t.like(await metricsOf(broker), { ...nothing, varve_backlog_bytes: batch.length, varve_backlog_age_seconds: 7 });

  bucket.isAway = true;
  await t.throwsAsync(broker.offload());
  const sealed = await metricsOf(broker);
  t.like(sealed, { varve_backlog_segments: 1, varve_backlog_age_seconds: 7 });
  t.true(sealed.varve_backlog_bytes > batch.length && sealed.varve_archive_failures_total > 0);
  const again = await startTestBroker(t, { dataDir: await crashCopy(t, broker.dataDir) }, ports);
  t.like(await metricsOf(again), { varve_backlog_segments: 1, varve_backlog_age_seconds: 7 });

  bucket.isAway = false;
  await broker.offload();
  t.like(await metricsOf(broker), nothing);
});

test('the log says once a minute that the archive is behind, and then that it has caught up', async (t) => {
  const { clock, bucket, broker, logged, send } = await setUp(t);
  bucket.isAway = true;
  await send();
  const startMs = clock.now();
  await until(async () => (clock.advance(5000), await metricsOf(broker), logged(/archive is behind/).length >= 2));
  t.true(clock.now() - startMs >= 150_000);
  t.regex(logged(/archive is behind/)[1], /KiB is not archived yet, with 1 sealed segment. The oldest .* \d min/);
  bucket.isAway = false;
  await until(() => (clock.advance(5000), logged(/caught up/).length > 0));
  t.like(await metricsOf(broker), { varve_backlog_bytes: 0 });
});

test('--max-unarchived bounds the backlog, also across a restart, and lifts by itself', async (t) => {
  const { clock, bucket, ports, broker, wire, logged, stored, sendUntilRefused, sendUntilTaken } = await setUp(t, {
    maxUnarchived: LIMIT,
  });
  bucket.isAway = true;
  const refusal = await sendUntilRefused();
  t.like(refusal, { errorCode: ErrorCode.NOT_ENOUGH_REPLICAS, baseOffset: -1 });
  t.regex(refusal.errorMessage, /--max-unarchived is 97.7 KiB. .* is not archived yet/);
  t.is(stored.length, 10);
  t.like(await metricsOf(broker), { 'varve_writes_refused{cause="backlog"}': 1 });
  t.is(await commitOffset(wire, 1n), ErrorCode.NONE);
  t.deepEqual(await readValues(wire, 't'), stored);

  const again = await startTestBroker(t, { dataDir: await crashCopy(t, broker.dataDir), maxUnarchived: LIMIT }, ports);
  const first = produce(await again.connect(), 't', 0, batchOf(['x']));
  t.is((await withTime(clock, first)).errorCode, ErrorCode.NOT_ENOUGH_REPLICAS);

  bucket.isAway = false;
  await sendUntilTaken();
  t.deepEqual(await readValues(wire, 't'), stored);
  t.not(logged(/Producers may write again/).length, 0);
});

test('with a healthy archive, a limit below the segment size waits for no timer and refuses nothing', async (t) => {
  const { wire } = await setUp(t, { maxUnarchived: LIMIT });
  for (let i = 0; i < 12; i++) t.is((await produce(wire, 't', 0, batchOf(['x'.repeat(i * 20_000)]))).baseOffset, i);
});

test('while refusing, a retry is recognised, and no batch overtakes one that was refused', async (t) => {
  const { clock, bucket, broker, wire, sendUntilRefused } = await setUp(t, { maxUnarchived: LIMIT });
  const send = (producerId, baseSequence) =>
    withTime(clock, produce(wire, 't', 1, batchOf(['x'], { producerId, producerEpoch: 0, baseSequence })));
  await send(1, 0);
  bucket.isAway = true;
  await sendUntilRefused();
  t.like(await send(1, 0), { errorCode: ErrorCode.NONE, baseOffset: 0 });
  for (const sequence of [1, 2]) t.is((await send(1, sequence)).errorCode, ErrorCode.NOT_ENOUGH_REPLICAS);
  t.is((await send(2, 0)).errorCode, ErrorCode.NOT_ENOUGH_REPLICAS);

  bucket.isAway = false;
  await settle(broker);
  for (const [producerId, sequence] of [
    [1, 1],
    [2, 0],
  ]) {
    t.is((await send(producerId, sequence + 1)).errorCode, ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
    for (const next of [sequence, sequence + 1]) t.is((await send(producerId, next)).errorCode, ErrorCode.NONE);
  }
  t.is((await readValues(wire, 't', 1)).length, 5);
});

test('while refusing, an open transaction can still commit', async (t) => {
  const { clock, bucket, wire, sendUntilRefused } = await setUp(t, { maxUnarchived: LIMIT });
  const transactionalId = 'x';
  const init = { transactionalId, transactionTimeoutMs: 900_000 };
  const { producerId, producerEpoch } = await wire.call(InitProducerId, 2, init);
  const producer = { transactionalId, producerId, producerEpoch };
  await wire.call(AddPartitionsToTxn, 3, {
    v3AndBelowTransactionalId: transactionalId,
    v3AndBelowProducerId: producerId,
    v3AndBelowProducerEpoch: producerEpoch,
    v3AndBelowTopics: [{ name: 't', partitions: [1] }],
  });
  const records = batchOf(['x'], { producerId, producerEpoch, baseSequence: 0, transactional: true }, clock.now());
  const topicData = [{ name: 't', partitionData: [{ index: 1, records }] }];
  await wire.call(Produce, 9, { transactionalId, acks: -1, timeoutMs: 1000, topicData });
  bucket.isAway = true;
  await sendUntilRefused();
  t.is((await wire.call(EndTxn, 3, { ...producer, committed: true })).errorCode, ErrorCode.NONE);
  await until(async () => (await fetchOnce(wire, 't', 1, 0)).lastStableOffset === 2);
});
