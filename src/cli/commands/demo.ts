import { constants } from 'node:os';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { startBroker, type RunningBroker } from '../../index.ts';
import { VarveError } from '../../system/errors.ts';
import { formatCount, print } from '../output.ts';
import { quietKafkajs } from '../quiet-kafkajs.ts';
import { offload } from './offload.ts';
import { extentsOf, segments } from './segments.ts';

const TOPIC = 'lake-readings';
const RECORDS = 10_000;
const BATCH_RECORDS = 500;
const READ_TIMEOUT_MS = 60_000;

function valueAt(offset: number): string {
  return JSON.stringify({
    reading: offset,
    depthCm: 1200 + ((offset * 37) % 400),
    layer: offset % 2 ? 'clay' : 'silt',
  });
}

async function publish(kafka: Kafka): Promise<void> {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  for (let first = 0; first < RECORDS; first += BATCH_RECORDS) {
    const messages = Array.from({ length: BATCH_RECORDS }, (_, index) => ({ value: valueAt(first + index) }));
    await producer.send({ topic: TOPIC, messages });
  }
  await producer.disconnect();
}

async function consumeAndCheck(kafka: Kafka): Promise<void> {
  const consumer = kafka.consumer({ groupId: 'demo', maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic: TOPIC, fromBeginning: true });
  let next = 0;
  await new Promise<void>((resolve, reject) => {
    const fail = (reason: string): void => reject(new VarveError('damaged', `The demo failed: ${reason}.`));
    setTimeout(() => fail(`only ${next} records came back`), READ_TIMEOUT_MS).unref();
    consumer.on(consumer.events.CRASH, ({ payload }) => fail(payload.error.message));
    const check = (offset: string, value: Buffer | null): void => {
      if (offset !== String(next) || value?.toString() !== valueAt(next))
        fail(`record ${next} is not what was published`);
      else if (++next === RECORDS) resolve();
    };
    consumer.run({ eachMessage: ({ message }) => Promise.resolve(check(message.offset, message.value)) }).catch(reject);
  }).finally(() => consumer.disconnect());
}

async function tour({ brokers, adminUrl: admin }: RunningBroker): Promise<void> {
  const kafka = new Kafka({ brokers, clientId: 'varve-demo', logLevel: logLevel.NOTHING });
  const records = formatCount(RECORDS, 'record');
  await print(`Started a broker on ${brokers.join()}, in a temporary folder.\n`);
  await publish(kafka);
  await print(`Published ${records} to ${TOPIC} with kafkajs.\n\n$ varve offload ${TOPIC} --evict\n`);
  await offload(TOPIC, { admin, evict: true });
  await print(`\n$ varve segments ${TOPIC}\n`);
  await segments(TOPIC, { admin });
  for await (const { tier, baseOffset } of extentsOf({ admin }, TOPIC)) {
    if (tier !== 'archive') throw new VarveError('damaged', `The demo failed: offset ${baseOffset} was not evicted.`);
  }
  await consumeAndCheck(kafka);
  await print(
    `\nA consumer group replayed all ${records} from offset 0, out of the archive: in order, byte for byte.\n`,
  );
  await print('Next, run your own broker with "varve serve".\n');
}

export async function demo(): Promise<void> {
  quietKafkajs();
  const starting = startBroker({ segmentSize: '128KiB' });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    // Stopping removes the temporary folder.
    process.on(
      signal,
      () => void starting.then(({ stop }) => stop()).finally(() => process.exit(128 + constants.signals[signal])),
    );
  }
  const broker = await starting;
  await tour(broker).finally(broker.stop);
}
