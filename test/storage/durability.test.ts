// kill -9 spares the page cache, so these hold the disk's syncs back and watch what clients are told.
import { constants, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { ListOffsets, OffsetCommit, Produce } from '../../src/protocol/generated/messages.ts';
import { alignedMemory, systemDisk } from '../../src/system/disk.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../support/records.ts';
import { gatedDisk, isJournalWrite, isSegmentSync } from '../support/watched-disk.ts';

async function setUp(t, matches, ports = {}, options = {}) {
  const gate = gatedDisk(matches);
  const broker = await startTestBroker(t, options, { disk: gate.disk, ...ports });
  t.teardown(() => gate.open());
  const wire = await broker.connect();
  await createTopic(wire, 't');
  return { gate, broker, wire };
}

function commit(wire, committedOffset) {
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset }] }];
  return wire.call(OffsetCommit, 8, { groupId: 'g', generationIdOrMemberEpoch: -1, topics });
}

test('no reply leaves, and no consumer sees a record, before its sync returns', async (t) => {
  const { gate, broker, wire } = await setUp(t, isJournalWrite);
  await commit(wire, 0n);
  gate.shut();
  const records = batchOf(['a'], { producerId: 1, producerEpoch: 0, baseSequence: 0 });
  const send = (acks) => (each) =>
    each.call(Produce, 9, {
      acks,
      timeoutMs: 1000,
      topicData: [{ name: 't', partitionData: [{ index: 0, records }] }],
    });
  let answered = 0;
  const replies = [];
  // The second and third are retries of the first, which must wait for it too.
  for (const ask of [send(1), send(-1), send(1), (each) => commit(each, 1n)]) {
    replies.push(ask(await broker.connect()).finally(() => answered++));
  }
  await until(() => gate.waiting.length > 0);
  for (let round = 0; round < 20; round++) {
    t.like(await fetchOnce(wire, 't', 0, 0), { highWatermark: 0, records: Buffer.alloc(0) });
    const partitions = [{ partitionIndex: 0, timestamp: round % 2 ? -1 : 0 }];
    const { topics } = await wire.call(ListOffsets, 7, { replicaId: -1, topics: [{ name: 't', partitions }] });
    t.is(topics[0].partitions[0].offset, round % 2 ? 0 : -1);
  }
  t.is(answered, 0);
  gate.open();
  await Promise.all(replies);
  t.deepEqual(await readValues(wire, 't'), ['a']);
});

if (process.platform === 'linux') {
  test('the kernel is told to sync each write of the journal', async (t) => {
    const path = join(await temporaryFolder(t), 'journal');
    const file = await systemDisk.open(path, 'synced');
    t.teardown(() => file.close());
    await file.write(alignedMemory(4096), 0);
    const target = (fd) => {
      try {
        return readlinkSync(`/proc/self/fd/${fd}`);
      } catch {
        return undefined; // Closed since the listing.
      }
    };
    const fd = readdirSync('/proc/self/fd').find((each) => target(each) === path);
    const flags = parseInt(/flags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'))[1], 8);
    t.truthy(flags & constants.O_DSYNC);
  });
}

test('a failed sync is never retried, and nothing is acknowledged after it', async (t) => {
  const { gate, broker, wire } = await setUp(t, isJournalWrite);
  await produce(wire, 't', 0, batchOf(['kept']));
  gate.open(new Error('EIO: i/o error'));
  const refused = { errorCode: ErrorCode.KAFKA_STORAGE_ERROR, baseOffset: -1 };
  t.like(await produce(wire, 't', 0, batchOf(['lost'])), refused);
  t.regex((await broker.failed).message, /journal failed: EIO.*start the broker again/);
  const { attempts } = gate;
  gate.open();
  t.like(await produce(wire, 't', 0, batchOf(['later'])), refused);
  t.deepEqual(await readValues(wire, 't'), ['kept']);
  await broker.stop();
  t.is(gate.attempts, attempts);
  const again = await startTestBroker(t, { dataDir: broker.dataDir });
  t.deepEqual(await readValues(await again.connect(), 't'), ['kept']);
});

test('when sealing falls behind, producers wait and then get a retriable error, while groups and fetches go on', async (t) => {
  const clock = new FakeClock();
  const { gate, broker, wire } = await setUp(t, isSegmentSync, { clock, journalCapacityBytes: 1 << 20 });
  gate.shut();
  const batch = batchOf(['x'.repeat(100_000)], {}, clock.now());
  for (let i = 0; i < 9; i++) t.is((await produce(wire, 't', 0, batch)).baseOffset, i);

  let refusal;
  void produce(await broker.connect(), 't', 0, batch, 1000).then((reply) => (refusal = reply));
  t.is((await commit(wire, 3n)).topics[0].partitions[0].errorCode, ErrorCode.NONE);
  t.is((await readValues(wire, 't')).length, 9);
  t.is(refusal, undefined);
  await until(() => (clock.advance(1000), refusal));
  t.like(refusal, { errorCode: ErrorCode.REQUEST_TIMED_OUT, baseOffset: -1 });

  const waiting = produce(wire, 't', 0, batch);
  gate.open();
  t.like(await waiting, { errorCode: ErrorCode.NONE, baseOffset: 9 });
});

test('a seal that fails is made again, and loses nothing', async (t) => {
  const { gate, broker, wire } = await setUp(t, isSegmentSync);
  await produce(wire, 't', 0, batchOf(['a']));
  gate.open(new Error('ENOSPC: no space left on device'));
  await t.throwsAsync(broker.offload());
  t.true(broker.logs.some(({ msg }) => /Sealing failed.*no space/.test(msg)));
  await produce(wire, 't', 0, batchOf(['b']));
  gate.open();
  await broker.offload({ evict: true });
  t.deepEqual(await readValues(wire, 't'), ['a', 'b']);
});
