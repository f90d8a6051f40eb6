// Varve's main job, on the built broker: produce with kafkajs, offload to S3, evict, kill, restart, replay from zero.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import type { ExecutionContext } from 'ava';
import kafkajs from 'kafkajs';
import { startVarve, VARVE_MAIN } from '../../tools/services/varve.ts';
import { temporaryFolder } from '../support/broker.ts';
import { filesIn } from '../support/data-files.ts';

const PARTITIONS = 4;
const RECORDS = 24_000;
const PER_SEND = 400;

/** Values of every byte and of many sizes, some 30 MB in all, so that one segment needs a multipart upload. */
function message(index: number) {
  const value = createHash('shake256', { outputLength: index % 2500 })
    .update(`${index}`)
    .digest();
  return { partition: index % PARTITIONS, key: `key ${index}`, value, headers: { index: `${index}` } };
}

const client = (address: string) => new kafkajs.Kafka({ brokers: [address], logLevel: kafkajs.logLevel.NOTHING });

async function publish(address: string) {
  const admin = client(address).admin();
  await admin.connect();
  await admin.createTopics({ topics: [{ topic: 'history', numPartitions: PARTITIONS }] });
  await admin.disconnect();
  const producer = client(address).producer({ idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  for (let start = 0; start < RECORDS; start += PER_SEND) {
    await producer.send({ topic: 'history', messages: Array.from({ length: PER_SEND }, (_, i) => message(start + i)) });
  }
  await producer.disconnect();
}

/** Resolves with the records that differ from what was sent or came out of turn. */
async function replay(t: ExecutionContext, address: string) {
  const consumers = [0, 1].map(() =>
    client(address).consumer({ groupId: 'replay', maxWaitTimeInMs: 200, heartbeatInterval: 200 }),
  );
  const next = Array(PARTITIONS).fill(0);
  const wrong = [];
  let count = 0;
  await new Promise<void>((resolve, reject) => {
    async function eachMessage({ partition, message: { offset, key, value, headers } }) {
      const sent = message(next[partition] * PARTITIONS + partition);
      const isSame = `${key}` === sent.key && value.equals(sent.value) && `${headers.index}` === sent.headers.index;
      if (!isSame || Number(offset) !== next[partition]++) wrong.push(`${partition}@${offset}`);
      if (++count === RECORDS) resolve();
    }
    for (const consumer of consumers) {
      t.teardown(() => consumer.disconnect());
      consumer.on(consumer.events.CRASH, ({ payload }) => reject(payload.error));
      consumer
        .subscribe({ topic: 'history', fromBeginning: true })
        .then(() => consumer.run({ eachMessage }))
        .catch(reject);
    }
  });
  return wrong;
}

export async function runMainJob(t: ExecutionContext, s3: { endpoint: string; env: object }, bucket: string) {
  const dataDir = await temporaryFolder(t);
  const archive = ['--archive', `s3://${bucket}/main-job`, '--s3-endpoint', s3.endpoint];
  const first = await startVarve({ dataDir, args: [...archive, '--segment-size', '20MiB'], env: { ...s3.env } });
  t.teardown(() => first.stop('SIGKILL'));
  await publish(first.address);
  await promisify(execFile)(process.execPath, [VARVE_MAIN, 'offload', '--evict', '--admin', first.adminUrl]);
  t.deepEqual(filesIn(dataDir, 'segments'), []);
  await first.stop('SIGKILL');

  // The catalog remembers the archive.
  const second = await startVarve({ dataDir, args: ['--initial-rebalance-delay', '500ms'], env: { ...s3.env } });
  t.teardown(() => second.stop('SIGKILL'));
  t.deepEqual(await replay(t, second.address), []);
  t.notRegex(first.output() + second.output(), /"level":(50|60)/);
}
