import test, { type ExecutionContext } from 'ava';
import { Kafka, logLevel, type KafkaMessage } from 'kafkajs';
import { follow } from '../../../src/client/follow.ts';
import { Producer } from '../../../src/client/produce/producer.ts';
import { openTarget } from '../../../src/client/produce/target.ts';
import { RangeCursor } from '../../../src/client/range-cursor.ts';
import { findRanges } from '../../../src/client/ranges.ts';
import { TopicClient } from '../../../src/client/topic-client.ts';
import { finishWriting } from '../../../src/cli/streams/write-report.ts';
import { Compression } from '../../../src/protocol/batch.ts';
import { CreatePartitions } from '../../../src/protocol/generated/messages.ts';
import { startRelay } from '../../../tools/services/relay.ts';
import { startPair } from '../../cluster/routing-support.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, createTopic, produce, readValues, until } from '../../support/records.ts';
import { spawnVarve } from '../run.ts';
import { commandsAt } from './support.ts';

const NOON = Date.UTC(2026, 4, 1, 12);
const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, i) => `${from + i}`);
const portOf = (address: string) => Number(address.split(':')[1]);

async function start(t: ExecutionContext, options = {}) {
  const broker = await startTestBroker(t, options);
  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });
  return { broker, kafka, wire: await broker.connect(), ...commandsAt(t, broker.address) };
}

async function openProducer(t: ExecutionContext, address: string, { timeoutMs = 60_000, batchBytes = 100 } = {}) {
  const client = new TopicClient(address, 't', timeoutMs);
  t.teardown(() => client.close());
  const producer = new Producer(client, { ...(await openTarget(client)), batchBytes }, Compression.none);
  let tag = 0;
  async function add(values: string[], partitionOf = () => 0) {
    for (const value of values) {
      if (!producer.add(partitionOf(), { value: Buffer.from(value) }, NOON, ++tag)) await producer.drain();
    }
  }
  const report = (work: Promise<void>) =>
    finishWriting(producer, work, { unit: 'line', next: () => tag + 1, resume: () => '' });
  return { producer, add, report };
}

test.serial("kafkajs's records pass through JSON Lines and through --into, and kafkajs reads the same", async (t) => {
  const { wire, kafka, ok, fileOf } = await start(t);
  for (const topic of ['source', 'piped']) await createTopic(wire, topic, 3);
  const messages = numbers(30).map((n, i) => ({
    key: [null, `key ${n}`, Buffer.from([0xff, i])][i % 3],
    value: [null, '', 'two\nlines', Buffer.from([0, 0xfe, i])][i % 4],
    headers: { twice: ['a', Buffer.from([0x80])], empty: '' },
    timestamp: `${NOON - i * 1000}`,
  }));
  const producer = kafka.producer();
  await producer.connect();
  await producer.send({ topic: 'source', messages }).finally(() => producer.disconnect());
  const { stdout } = await ok('replay source --json');
  await ok(`produce piped ${await fileOf([stdout])} --json --compression gzip`);
  t.regex((await ok('replay source --into copied')).stderr, /^Created copied with 3 partitions.\nReplayed 30 records/);

  const seen: Record<string, Partial<KafkaMessage>[][]> = {
    source: [[], [], []],
    piped: [[], [], []],
    copied: [[], [], []],
  };
  const consumer = kafka.consumer({ groupId: 'g', maxWaitTimeInMs: 20 });
  await consumer.subscribe({ topics: Object.keys(seen), fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ topic, partition, message: { key, value, headers, timestamp } }) =>
      void seen[topic][partition].push({ key, value, headers, timestamp }),
  });
  await until(() => Object.values(seen).flat(2).length >= 90).finally(() => consumer.disconnect());
  t.deepEqual(seen.piped, seen.source);
  t.deepEqual(seen.copied, seen.source);
});

test.serial('flags give keys, headers, times and a partition, under every codec', async (t) => {
  const { wire, ok, no, fileOf, records } = await start(t);
  await createTopic(wire, 't', 2);
  const path = await fileOf(['k\tv\tw']);
  for (const codec of Object.keys(Compression)) {
    await ok(
      `produce t ${path} --key-separator \\t --header a=b=c --header a= --time 2026-05-01 --partition 1 --compression ${codec}`,
    );
  }
  const headers = [
    { key: 'a', value: 'b=c' },
    { key: 'a', value: '' },
  ];
  const record = { partition: 1, time: '2026-05-01T00:00:00.000Z', key: 'k', value: 'v\tw', headers };
  t.deepEqual(
    await records('t'),
    numbers(5).map((_, offset) => ({ ...record, offset })),
  );

  const event = '{"id": 9007199254740993, "at": "2026-05-01 14:00+02"}';
  await ok(`produce events ${await fileOf([event])} --key-field id --time-field at`);
  t.like(await records('events'), [{ key: '9007199254740993', value: event, time: '2026-05-01T12:00:00.000Z' }]);
  await no(`produce t ${path} --partition 2`, /no partition 2/);
  await no(`produce t ${path}.gone`, /Cannot read .*ENOENT/);
  await no(`produce a/b ${path}`, /cannot name a topic/);
  await no(
    `produce t ${await fileOf([{ partition: 0, offset: 0, ...record }])}`,
    /Line 1 looks like a record.*Add --json/,
  );
  const third = await fileOf([{ partition: 2, value: 'x' }]);
  await no(`produce t ${third} --json`, /Line 1 is for partition 2.*--repartition.*Nothing was written/);
  await ok(`produce t ${third} --json --repartition`);
});

test.serial('a bad line ends the import after exactly the lines before it, and --from-line goes on', async (t) => {
  const { wire, ok, no, fileOf, values } = await start(t);
  const good = numbers(200).map((n) => ({ key: n, value: n }));
  const faults: [object | string, RegExp][] = [
    ['{"value":', /Line 102 is not JSON/],
    [{ key: 'k', value: 'x'.repeat(2000) }, /Line 102 was refused.*raise max.message.bytes/],
    [{ value: 'x' }, /Line 102 was refused.*without a key/],
    [{ key: 'k', value: 'x', time: '2999-01-01' }, /Line 102 was refused.*INVALID_TIMESTAMP.*in milliseconds/],
  ];
  for (const [index, [bad, cause]] of faults.entries()) {
    await createTopic(wire, `t${index}`, 4, { 'max.message.bytes': 1000, 'cleanup.policy': 'compact' });
    const command = `produce t${index} ${await fileOf(['', ...good.slice(0, 100), bad, ...good.slice(100)])} --json`;
    const written = async () => (await values(`t${index}`)).sort((a, b) => Number(a) - Number(b));
    await no(
      command,
      new RegExp(`${cause.source}.*before line 102 was written \\(100 records\\), and nothing.*--from-line 102`),
    );
    t.deepEqual(await written(), numbers(100));
    await ok(`${command} --from-line 103`);
    t.deepEqual(await written(), numbers(200));
  }
});

test.serial('where the limits are not known, batches are halved, and a refusal names what is missing', async (t) => {
  const { broker, wire } = await start(t);
  await createTopic(wire, 't', 2, { 'max.message.bytes': 200 });
  const { add, report } = await openProducer(t, broker.address, { batchBytes: 100_000 });
  let count = 0;
  const work = add([...numbers(100), 'x'.repeat(500), ...numbers(3, 101)], () => count++ % 2);
  await t.throwsAsync(report(work), {
    message:
      /^Line 101 was refused.* Lines 101 to 104 were written, except those for partition 0 from line 101 on\. Nothing later/,
  });
  t.deepEqual(
    await readValues(wire, 't', 0),
    numbers(100).filter((_, i) => i % 2 === 0),
  );
  t.deepEqual(
    await readValues(wire, 't', 1),
    numbers(104).filter((_, i) => i % 2 === 1),
  );
});

test.serial('a lost reply and a restart leave no double and no gap', async (t) => {
  const { broker } = await start(t);
  const relay = await startRelay(portOf(broker.address));
  t.teardown(() => relay.close());
  const { producer, add } = await openProducer(t, `127.0.0.1:${relay.port}`);
  relay.loseRepliesTo(/1010/);
  const adding = add(numbers(30, 1000));
  await until(() => relay.lostReplies > 0);
  await broker.stop();
  relay.set('open');
  const again = await startTestBroker(t, { dataDir: broker.dataDir, port: portOf(broker.address) });
  await adding.then(() => producer.finish());
  t.deepEqual(await readValues(await again.connect(), 't'), numbers(30, 1000));
});

test.serial('lines that the broker never confirms are reported as in doubt', async (t) => {
  const { broker } = await start(t);
  const relay = await startRelay(portOf(broker.address));
  t.teardown(() => relay.close());
  const { add, report } = await openProducer(t, `127.0.0.1:${relay.port}`, { timeoutMs: 2000, batchBytes: 110 });
  relay.loseRepliesTo(/doomed/);
  await t.throwsAsync(report(add(['a', 'b', 'doomed', 'c', 'd'])), {
    message: /Gave up.* Everything before line 3 was written\. Lines 3 to 4 may or may not be there.*Nothing later/,
  });
});

test.serial(
  'a producer and a follower keep up with a partition that moves, and with a gateway that stops',
  async (t) => {
    const { leader, other, move } = await startPair(t);
    const { producer, add } = await openProducer(t, leader.address);
    const client = new TopicClient(leader.address, 't', 60_000);
    t.teardown(() => client.close());
    const cursors = (await findRanges(client, 'earliest')).map((range) => new RangeCursor(range));
    const seen: string[] = [];
    const sink = {
      add: ({ record }: RangeCursor) => seen.push(`${record.value}`) > 0,
      drain: () => (seen.length < 60 ? Promise.resolve() : Promise.reject(new Error('enough'))),
    };
    const following = t.throwsAsync(follow(client, cursors, sink, { isWholeTopic: true }), { message: 'enough' });
    await Promise.all([add(numbers(20)), move('t', 0, other)]);
    await Promise.all([add(numbers(20, 20)), move('t', 0, leader)]);
    await Promise.all([add(numbers(20, 40)), leader.stop()]);
    await Promise.all([producer.finish(), following]);
    t.deepEqual(seen, numbers(60));
  },
);

test.serial('--to is exclusive, and neither it nor --from is misled by markers and aborted records', async (t) => {
  const { wire, kafka, values, ok, no } = await start(t);
  await createTopic(wire, 't', 2);
  const producer = kafka.producer({ transactionalId: 'x', idempotent: true });
  await producer.connect();
  // A marker has the present time, which is after all of these.
  const past = Date.UTC(2020, 0);
  for (const [second, ending] of [
    [1, 'commit'],
    [9, 'abort'],
    [3, 'commit'],
    [2, 'commit'],
    [5, 'commit'],
  ] as const) {
    const transaction = await producer.transaction();
    const messages = [0, 1].map((partition) => ({
      partition,
      value: `${second}${'ab'[partition]}`,
      timestamp: `${past + second * 1000}`,
    }));
    await transaction.send({ topic: 't', messages });
    await transaction[ending]();
  }
  await producer.disconnect();
  await until(async () => (await values('t')).length === 8);
  const at = (second: number) => `2020-01-01T00:00:0${second}`;
  t.deepEqual(await values('t --order time'), ['1a', '1b', '3a', '2a', '3b', '2b', '5a', '5b']);
  t.deepEqual(await values(`t --order time --from ${at(2)} --to ${at(5)}`), ['3a', '2a', '3b', '2b']);
  t.deepEqual(await values(`t --to ${at(5)}`), ['1a', '3a', '2a', '1b', '3b', '2b']);
  t.deepEqual(await values(`t --from ${at(4)}`), ['5a', '5b']);
  t.deepEqual(await values('t --from 1 --to 6 --partition 1'), ['3b']);
  t.regex((await ok('replay t --to 20200101')).stderr, /an offset past the end/);
  await no(`replay t --from ${at(2)} --to ${at(1)}`, /lies before/);
  await no('replay t --to 1 --follow', /cannot be used with/);
});

test.serial('--into places by key in a topic of another size, and does not write to its source', async (t) => {
  const { wire, ok, no, fileOf, records } = await start(t);
  for (const [name, count] of Object.entries({ t: 3, copy: 5, direct: 5 })) await createTopic(wire, name, count);
  await createTopic(wire, 'stamped', 3, { 'message.timestamp.type': 'LogAppendTime' });
  const path = await fileOf(numbers(60).map((value, i) => ({ key: `k${i % 11}`, value, time: NOON + i })));
  for (const topic of ['t', 'direct']) await ok(`produce ${topic} ${path} --json`);
  t.regex((await ok('replay t --order time --into copy')).stderr, /placed by key/);
  t.deepEqual(await records('copy'), await records('direct'));
  t.regex((await ok('replay t --into stamped')).stderr, /replaced the records' times/);
  await no('replay t --into t', /would repeat its records/);
});

test.serial('a follower finds new partitions, and may start beyond the end of a short one', async (t) => {
  const { broker, wire } = await start(t);
  await createTopic(wire, 't', 2);
  await produce(wire, 't', 0, batchOf(['early']));
  const client = new TopicClient(broker.address, 't', 60_000);
  t.teardown(() => client.close());
  const cursors = (await findRanges(client, { offset: 1 })).map((range) => new RangeCursor(range));
  await wire.call(CreatePartitions, 1, { topics: [{ name: 't', count: 3, assignments: null }], timeoutMs: 10_000 });
  await produce(wire, 't', 2, batchOf(['added']));
  const seen: string[] = [];
  async function drain() {
    if (seen.length > 1) throw new Error('enough');
    if (seen.length > 0) await produce(wire, 't', 1, batchOf(['early', 'late']));
  }
  const sink = { add: ({ record }: RangeCursor) => seen.push(`${record.value}`) > 0, drain };
  await t.throwsAsync(follow(client, cursors, sink, { isWholeTopic: true, lookUpMs: 0 }), { message: 'enough' });
  t.deepEqual(seen, ['added', 'late']);
});

test.serial("a slow pipe's lines reach a follower at once, and a signal ends both with a report", async (t) => {
  const { broker, wire } = await start(t);
  await createTopic(wire, 't', 2);
  for (const index of [0, 1]) await produce(wire, 't', index, batchOf([`old ${index}`], {}, NOON - index));
  const reader = spawnVarve(t, ['replay', 't', '--follow', '--order', 'time', '--broker', broker.address]);
  const writer = spawnVarve(t, ['produce', 't', '--broker', broker.address]);
  for (const word of ['one', 'two']) {
    writer.child.stdin.write(`${word}\nhalf `);
    await until(() => reader.output.stdout.endsWith(`${word}\n`));
  }
  for (const { child } of [reader, writer]) child.kill('SIGINT');
  t.like(await reader.finished, { code: 0, stdout: 'old 1\nold 0\none\nhalf two\n' });
  t.regex(reader.output.stderr, /^Replayed 4 records/);
  t.is((await writer.finished).code, 1);
  t.regex(writer.output.stderr, /Stopped by a signal. Everything before line 3 was written \(2 records\)/);
});
