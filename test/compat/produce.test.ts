import { randomBytes } from 'node:crypto';
import { connect } from 'node:net';
import test from 'ava';
import type { ISocketFactory } from 'kafkajs';
import { Client } from './support/client.ts';
import { CODECS } from './support/codecs.ts';
import { errorOf } from './support/errors.ts';
import { numbered, numbers, offsets, range, sorted } from './support/records.ts';

for (const acks of [-1, 1]) {
  test(`acks=${acks} reports the offset of each batch`, async (t) => {
    const client = await Client.open(t);
    const topic = await client.createTopic();
    const reply = { topicName: topic, partition: 0, errorCode: 0, logAppendTime: '-1', logStartOffset: '0' };
    t.like(await client.send(topic, numbered(0, 3), { acks }), [{ ...reply, baseOffset: '0' }]);
    t.like(await client.send(topic, numbered(3, 5), { acks }), [{ ...reply, baseOffset: '3' }]);
    t.deepEqual(numbers(await client.read(topic, 5)), range(0, 5));
  });
}

test('acks=0 writes arrive in order, and leave the connection usable', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  for (const number of range(0, 20)) await client.send(topic, numbered(number, number + 1), { acks: 0 });
  t.like(await client.send(topic, numbered(20, 21)), [{ baseOffset: '20' }]);
  t.deepEqual(numbers(await client.read(topic, 21)), range(0, 21));
});

test('keys, values and headers come back byte for byte, and null differs from empty', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const everyByte = Buffer.from(range(0, 256));
  const empty = Buffer.alloc(0);
  const messages = [
    { key: everyByte, value: everyByte, headers: { binary: everyByte, ключ: Buffer.from('значение') } },
    { key: null, value: null, headers: {} },
    { key: empty, value: empty, headers: { empty } },
    { key: Buffer.from('tombstone'), value: null, headers: { twice: [Buffer.from('a'), Buffer.from('b')] } },
  ];
  await client.send(topic, messages);
  const records = await client.read(topic, messages.length);
  t.deepEqual(
    records.map(({ key, value, headers }) => ({ key, value, headers })),
    messages,
  );
});

test('one request writes to many topics and partitions', async (t) => {
  const client = await Client.open(t);
  const topics = await Promise.all([client.createTopic(8), client.createTopic(8)]);
  const messages = range(0, 8).flatMap((partition) => numbered(0, partition + 1, { partition }));
  await (await client.producer()).sendBatch({ topicMessages: topics.map((topic) => ({ topic, messages })) });
  for (const topic of topics) t.deepEqual(await client.ends(topic), range(1, 9));
});

test('producers that share a partition get distinct offsets, and each keeps its order', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  const offsetOf: number[] = [];
  await Promise.all(
    range(0, 4).map(async (index) => {
      const producer = await client.producer({ idempotent: index % 2 === 0 });
      for (const number of range(index * 25, (index + 1) * 25)) {
        const [reply] = await producer.send({ topic, messages: [{ key: String(index), value: String(number) }] });
        offsetOf[number] = Number(reply!.baseOffset);
      }
    }),
  );
  const records = await client.read(topic, 100);
  t.deepEqual(offsets(records), range(0, 100));
  t.deepEqual(
    numbers(records).map((number) => offsetOf[number]),
    range(0, 100),
  );
  for (const index of range(0, 4)) {
    const own = numbers(records.filter(({ key }) => String(key) === String(index)));
    t.deepEqual(own, sorted(own));
  }
});

test('an idempotent producer whose reply is lost writes its batch once', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  let produceRequests = 0;
  const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
    const socket = connect({ host, port }, onConnect);
    const write = socket.write.bind(socket);
    socket.write = (frame: Buffer) => {
      const isProduce = frame.readInt16BE(4) === 0;
      if (isProduce && ++produceRequests === 2) {
        socket.removeAllListeners('data').once('data', () => socket.destroy(new Error('the reply is lost')));
      }
      return write(frame);
    };
    return socket;
  };
  const producer = await client.producer({ idempotent: true }, { socketFactory });
  for (const from of [0, 3, 6]) {
    t.like(await producer.send({ topic, messages: numbered(from, from + 3) }), [{ baseOffset: String(from) }]);
  }
  t.is(produceRequests, 4);
  t.deepEqual(await client.ends(topic), [9]);
  t.deepEqual(numbers(await client.read(topic, 9)), range(0, 9));
});

for (const [name, compression] of Object.entries(CODECS)) {
  test(`${name} batches read back whole, also between plain ones`, async (t) => {
    const client = await Client.open(t);
    const topic = await client.createTopic();
    // Large enough for several of any codec's blocks.
    const key = 'compressible '.repeat(40);
    await client.send(topic, numbered(0, 500, { key }), { compression });
    await client.send(topic, numbered(500, 510, { key }));
    t.like(await client.send(topic, numbered(510, 511, { key }), { compression }), [{ baseOffset: '510' }]);
    const records = await client.read(topic, 511);
    t.deepEqual(numbers(records), range(0, 511));
    t.deepEqual(offsets(records), range(0, 511));
    t.true(records.every((record) => String(record.key) === key));
  });
}

test('a topic with a compression type of its own takes batches in any other', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'compression.type': 'gzip' });
  await client.send(topic, numbered(0, 10));
  await client.send(topic, numbered(10, 20), { compression: CODECS.LZ4 });
  t.deepEqual(numbers(await client.read(topic, 20)), range(0, 20));
});

test('a record of several megabytes passes where the topic allows it', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'max.message.bytes': '8000000' });
  const value = randomBytes(5_000_000);
  await client.send(topic, [{ value }]);
  const [record] = await client.read(topic, 1);
  t.true(value.equals(record!.value!));
});

test('a batch over max.message.bytes is refused, and takes no offset', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'max.message.bytes': '1000' });
  t.is(await errorOf(client.send(topic, [{ value: randomBytes(1000) }])), 'MESSAGE_TOO_LARGE');
  t.like(await client.send(topic, [{ value: randomBytes(900) }]), [{ baseOffset: '0' }]);
});

test("CreateTime keeps the producer's timestamps, in whatever order", async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'message.timestamp.type': 'CreateTime' });
  const timestamps = [2000, 9000, 1000].map((ageMs) => String(Date.now() - ageMs));
  await client.send(
    topic,
    timestamps.map((timestamp) => ({ value: 'v', timestamp })),
  );
  t.deepEqual(
    (await client.read(topic, 3)).map(({ timestamp }) => timestamp),
    timestamps,
  );
});

test("LogAppendTime replaces the producer's timestamps with the time in the reply", async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'message.timestamp.type': 'LogAppendTime' });
  const times = [];
  for (const compression of [0, CODECS.gzip]) {
    const [reply] = await client.send(topic, numbered(0, 2, { timestamp: '1000' }), { compression });
    t.true(Number(reply!.logAppendTime) > 1000);
    times.push(reply!.logAppendTime, reply!.logAppendTime);
  }
  t.deepEqual(
    (await client.read(topic, 4)).map(({ timestamp }) => timestamp),
    times,
  );
});

test("a timestamp outside the topic's window is refused", async (t) => {
  const client = await Client.open(t);
  const hourMs = 3_600_000;
  const topic = await client.createTopic(1, {
    'message.timestamp.before.max.ms': String(hourMs),
    'message.timestamp.after.max.ms': String(hourMs),
  });
  for (const shiftMs of [-2 * hourMs, 2 * hourMs]) {
    const messages = numbered(0, 1, { timestamp: String(Date.now() + shiftMs) });
    t.is(await errorOf(client.send(topic, messages)), 'INVALID_TIMESTAMP');
  }
  t.deepEqual(await client.ends(topic), [0]);
});

test('a compacted topic refuses a whole batch for one record without a key', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic(1, { 'cleanup.policy': 'compact' });
  t.is(await errorOf(client.send(topic, [{ key: 'k', value: 'v' }, { value: 'v' }])), 'INVALID_RECORD');
  t.like(await client.send(topic, [{ key: 'k', value: 'v' }]), [{ baseOffset: '0' }]);
});

test('acks other than 0, 1 and all are refused', async (t) => {
  const client = await Client.open(t);
  const topic = await client.createTopic();
  t.is(await errorOf(client.send(topic, numbered(0, 1), { acks: 2 })), 'INVALID_REQUIRED_ACKS');
  t.deepEqual(await client.ends(topic), [0]);
});

test('a producer that may not create topics fails on a missing one', async (t) => {
  const client = await Client.open(t);
  const topic = client.topicName();
  const producer = await client.producer({ retry: { retries: 0 } }, { retry: { retries: 0 } });
  t.is(await errorOf(producer.send({ topic, messages: numbered(0, 1) })), 'UNKNOWN_TOPIC_OR_PARTITION');
  t.false((await client.admin.listTopics()).includes(topic));
});
