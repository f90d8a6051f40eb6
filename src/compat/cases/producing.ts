import { deepEqual, equal, ok } from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import { numbered, numbers, offsets, range, sorted } from '../records.ts';

export const feature = new Feature('producing');

for (const acks of [-1, 1]) {
  feature.add(`acks=${acks} reports the offset of each batch`, async (client) => {
    const topic = await client.createTopic();
    const reply = { topicName: topic, partition: 0, errorCode: 0, logAppendTime: '-1', logStartOffset: '0' };
    like(await client.send(topic, numbered(0, 3), { acks }), [{ ...reply, baseOffset: '0' }]);
    like(await client.send(topic, numbered(3, 5), { acks }), [{ ...reply, baseOffset: '3' }]);
    deepEqual(numbers(await client.read(topic, 5)), range(0, 5));
  });
}

feature.add('acks=0 writes arrive in order, and leave the connection usable', async (client) => {
  const topic = await client.createTopic();
  for (const number of range(0, 20)) await client.send(topic, numbered(number, number + 1), { acks: 0 });
  like(await client.send(topic, numbered(20, 21)), [{ baseOffset: '20' }]);
  deepEqual(numbers(await client.read(topic, 21)), range(0, 21));
});

feature.add('keys, values and headers come back byte for byte, and null differs from empty', async (client) => {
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
  deepEqual(
    records.map(({ key, value, headers }) => ({ key, value, headers })),
    messages,
  );
});

feature.add('one request writes to many topics and partitions', async (client) => {
  const topics = await Promise.all([client.createTopic(8), client.createTopic(8)]);
  const messages = range(0, 8).flatMap((partition) => numbered(0, partition + 1, { partition }));
  await (await client.producer()).sendBatch({ topicMessages: topics.map((topic) => ({ topic, messages })) });
  for (const topic of topics) deepEqual(await client.ends(topic), range(1, 9));
});

feature.add('producers that share a partition get distinct offsets, and each keeps its order', async (client) => {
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
  deepEqual(offsets(records), range(0, 100));
  deepEqual(
    numbers(records).map((number) => offsetOf[number]),
    range(0, 100),
  );
  for (const index of range(0, 4)) {
    const own = numbers(records.filter(({ key }) => String(key) === String(index)));
    deepEqual(own, sorted(own));
  }
});

feature.add('an idempotent producer whose reply is lost writes its batch once', async (client) => {
  const topic = await client.createTopic();
  let produceRequests = 0;
  const onSocket = (socket: Socket): void => {
    const write = socket.write.bind(socket);
    socket.write = (frame: Buffer) => {
      const isProduce = frame.readInt16BE(4) === 0;
      if (isProduce && ++produceRequests === 2) {
        socket.removeAllListeners('data').once('data', () => socket.destroy(new Error('the reply is lost')));
      }
      return write(frame);
    };
  };
  const producer = await client.producer({ idempotent: true }, { onSocket });
  for (const from of [0, 3, 6]) {
    like(await producer.send({ topic, messages: numbered(from, from + 3) }), [{ baseOffset: String(from) }]);
  }
  equal(produceRequests, 4);
  deepEqual(await client.ends(topic), [9]);
  deepEqual(numbers(await client.read(topic, 9)), range(0, 9));
});

feature.add('a record of several megabytes passes where the topic allows it', async (client) => {
  const topic = await client.createTopic(1, { 'max.message.bytes': '8000000' });
  const value = randomBytes(5_000_000);
  await client.send(topic, [{ value }]);
  const [record] = await client.read(topic, 1);
  ok(value.equals(record!.value!));
});

feature.add('a batch over max.message.bytes is refused, and takes no offset', async (client) => {
  const topic = await client.createTopic(1, { 'max.message.bytes': '1000' });
  equal(await errorOf(client.send(topic, [{ value: randomBytes(1000) }])), 'MESSAGE_TOO_LARGE');
  like(await client.send(topic, [{ value: randomBytes(900) }]), [{ baseOffset: '0' }]);
});

feature.add('a compacted topic refuses a whole batch for one record without a key', async (client) => {
  const topic = await client.createTopic(1, { 'cleanup.policy': 'compact' });
  equal(await errorOf(client.send(topic, [{ key: 'k', value: 'v' }, { value: 'v' }])), 'INVALID_RECORD');
  like(await client.send(topic, [{ key: 'k', value: 'v' }]), [{ baseOffset: '0' }]);
});

feature.add('acks other than 0, 1 and all are refused', async (client) => {
  const topic = await client.createTopic();
  equal(await errorOf(client.send(topic, numbered(0, 1), { acks: 2 })), 'INVALID_REQUIRED_ACKS');
  deepEqual(await client.ends(topic), [0]);
});

feature.add('a producer that may not create topics fails on a missing one', async (client) => {
  const topic = client.topicName();
  const producer = await client.producer({ retry: { retries: 0 } }, { retry: { retries: 0 } });
  equal(await errorOf(producer.send({ topic, messages: numbered(0, 1) })), 'UNKNOWN_TOPIC_OR_PARTITION');
  ok(!(await client.admin.listTopics()).includes(topic));
});
