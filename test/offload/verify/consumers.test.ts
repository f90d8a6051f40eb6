import { rmSync } from 'node:fs';
import test from 'ava';
import { Kafka, logLevel } from 'kafkajs';
import { folderArchive } from '../../repair/support.ts';
import { startTestBroker } from '../../support/broker.ts';
import { filesIn, flipBit } from '../../support/data-files.ts';
import { batchOf, createTopic, produce, readValues } from '../../support/records.ts';

for (const [name, isEvicted, harm] of [
  ['a damaged local segment', false, (path) => flipBit(path, 'second')],
  ['a damaged object', true, (path) => flipBit(path, 'second')],
  ['a missing object', true, (path) => rmSync(path)],
]) {
  test(`a kafkajs consumer that reaches ${name} gets an error, and nothing that follows it`, async (t) => {
    const { archive, folder } = await folderArchive(t);
    const first = await startTestBroker(t, { archive });
    const wire = await first.connect();
    await createTopic(wire, 't');
    for (const value of ['first', 'second', 'third']) {
      await produce(wire, 't', 0, batchOf([value]));
      await first.offload({ evict: isEvicted });
    }
    await first.stop();
    // The archive's file is the local one too, while that exists.
    harm(filesIn(folder, 'segments')[1]);
    const broker = await startTestBroker(t, { dataDir: first.dataDir });

    const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });
    const retry = { retries: 1, initialRetryTime: 10, restartOnFailure: async () => false };
    const consumer = kafka.consumer({ groupId: 'g', maxWaitTimeInMs: 50, retry });
    const crashed = new Promise((resolve) =>
      consumer.on(consumer.events.CRASH, ({ payload }) => resolve(payload.error)),
    );
    const seen = [];
    await consumer.subscribe({ topic: 't', fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void seen.push(String(message.value)) });
    t.regex((await crashed).message, /CRC checksum/);
    t.deepEqual(seen, ['first']);
    t.deepEqual(await readValues(await broker.connect(), 't', 0, 2), ['third']);
  });
}
