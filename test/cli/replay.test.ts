import test, { type ExecutionContext } from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { startBroker, type RunningBroker } from '../../src/index.ts';
import { Compression } from '../../src/protocol/batch.ts';
import { buildBatch } from '../../src/protocol/build-batch.ts';
import { CreateTopics, Metadata, Produce } from '../../src/protocol/generated/messages.ts';
import { fails, varve } from './run.ts';

const NOON = Date.UTC(2026, 4, 1, 12);

let broker: RunningBroker;
let connection: Connection;

test.before(async () => {
  broker = await startBroker({ segmentSize: '1MiB' });
  connection = await Connection.open(broker.brokers[0]);
});

test.after.always(async () => {
  connection.close();
  await broker.stop();
});

async function create(name: string, numPartitions: number): Promise<void> {
  await connection.call(CreateTopics, 5, {
    topics: [{ name, numPartitions, replicationFactor: 1 }],
    timeoutMs: 30_000,
  });
}

/** The records are a second apart, from noon. */
async function produce(
  name: string,
  index: number,
  values: (string | null)[],
  compression: Compression = Compression.none,
) {
  const inputs = values.map((value, i) => ({
    timestamp: NOON + i * 1000,
    value: value === null ? null : Buffer.from(value, 'latin1'),
  }));
  const topicData = [{ name, partitionData: [{ index, records: buildBatch(inputs, { compression }) }] }];
  await connection.call(Produce, 9, { acks: -1, timeoutMs: 30_000, topicData });
}

function replay(t: ExecutionContext, topic: string, ...flags: string[]) {
  return varve(t, 'replay', topic, '--broker', broker.brokers[0], ...flags);
}

test.serial('values come byte for byte, under every compression', async (t) => {
  await create('codecs', 1);
  const everyByte = String.fromCharCode(...Array(256).keys());
  for (const compression of Object.values(Compression))
    await produce('codecs', 0, [everyByte, '', null, 'z'], compression);
  const { code, stdout, stderr } = await replay(t, 'codecs', '--from', 'earliest');
  t.deepEqual({ code, stdout }, { code: 0, stdout: `${everyByte}\n\n\nz\n`.repeat(5) });
  t.regex(stderr, /^Replayed 20 records \(1\.3 KiB\) from 1 partition of codecs/);
});

test.serial('partitions come one after another, the same before and after eviction', async (t) => {
  await create('wide', 80);
  const values = Array.from({ length: 80 }, (_, partition) =>
    Array.from({ length: partition % 4 }, (_, i) => `${partition}/${i}`.padEnd(partition % 32 === 3 ? 900_000 : 0)),
  );
  for (const [partition, each] of values.entries()) for (const value of each) await produce('wide', partition, [value]);
  const expected = `${values.flat().join('\n')}\n`;
  t.true((await replay(t, 'wide')).stdout === expected);
  t.is((await varve(t, 'offload', '--evict', '--admin', broker.adminUrl)).code, 0);
  t.regex((await varve(t, 'segments', 'wide', '--admin', broker.adminUrl)).stdout, /^PARTITION.*\n(.* archive .*\n)+$/);
  t.true((await replay(t, 'wide')).stdout === expected);
});

test.serial('an offset or a time may fall inside a batch', async (t) => {
  await create('starts', 2);
  await produce('starts', 0, ['a0', 'a1', 'a2'], Compression.zstd);
  await produce('starts', 1, ['b0']);
  t.like(await replay(t, 'starts', '--from', '2'), { code: 0, stdout: 'a2\n' });
  t.like(await replay(t, 'starts', '--from', '2026-05-01T12:00:00.001Z'), { code: 0, stdout: 'a1\na2\n' });
  t.like(await replay(t, 'starts', '--from', '2100-01-01'), { code: 0, stdout: '' });
  t.like(await replay(t, 'starts', '--partition', '1'), { code: 0, stdout: 'b0\n' });
  await fails(t, replay(t, 'starts', '--from', '4'), /Offset 4 is past the end, which is 3/);
  await fails(t, replay(t, 'starts', '--partition', '2'), /no partition 2/);
});

test.serial('an unknown topic is reported and not created', async (t) => {
  await fails(t, replay(t, 'pond'), /no topic "pond"/);
  const { topics } = await connection.call(Metadata, 4, { topics: null });
  t.false(topics.some(({ name }) => name === 'pond'));
});

test.serial('mixing up the two ports gets a message', async (t) => {
  await fails(t, varve(t, 'replay', 'lake', '--broker', new URL(broker.adminUrl).host), /No Kafka broker answers/);
  await fails(t, varve(t, 'segments', 'lake', '--admin', broker.brokers[0]), /--admin/);
});
