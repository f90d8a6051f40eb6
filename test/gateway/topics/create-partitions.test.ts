import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import type { Connection } from '../../../src/client/connection.ts';
import { CreatePartitions } from '../../../src/protocol/generated/messages.ts';
import { codes, everyVersion, open } from './support.ts';

type Growth = [name: string, count: number, replicas?: number[][]];

async function grow(connection: Connection, growths: Growth[], { version = 3, validateOnly = false } = {}) {
  const topics = growths.map(([name, count, replicas]) => ({
    name,
    count,
    assignments: replicas?.map((brokerIds) => ({ brokerIds })) ?? null,
  }));
  return codes((await connection.call(CreatePartitions, version, { topics, validateOnly })).results);
}

test('every version grows a topic', async (t) => {
  const { connection, create, list } = await open(t);
  await create('orders');
  for (const version of everyVersion(CreatePartitions)) {
    t.deepEqual(await grow(connection, [['orders', version + 2]], { version }), [ErrorCode.NONE]);
    t.deepEqual(await list(), { orders: version + 2 });
  }
});

test('assignments to this broker are accepted, and validateOnly changes nothing', async (t) => {
  const { connection, create, list, nodeId } = await open(t);
  await create('orders');
  for (const validateOnly of [true, false]) {
    t.deepEqual(await grow(connection, [['orders', 3, [[nodeId], [nodeId]]]], { validateOnly }), [ErrorCode.NONE]);
    t.deepEqual(await list(), { orders: validateOnly ? 1 : 3 });
  }
});

test('each fault gets its code, and changes nothing', async (t) => {
  const { connection, create, autoCreate, list, nodeId } = await open(t);
  await create('orders', { numPartitions: 2 });
  await autoCreate('__consumer_offsets');
  const cases: [ErrorCode, ...Growth[]][] = [
    [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ['missing', 3]],
    [ErrorCode.INVALID_PARTITIONS, ['orders', 2]],
    [ErrorCode.INVALID_PARTITIONS, ['orders', -1, [[]]]],
    [ErrorCode.INVALID_REPLICA_ASSIGNMENT, ['orders', 3, []]],
    [ErrorCode.INVALID_REPLICA_ASSIGNMENT, ['orders', 3, [[nodeId + 1]]]],
    [ErrorCode.INVALID_REQUEST, ['orders', 3], ['orders', 4]],
    [ErrorCode.INVALID_REQUEST, ['__consumer_offsets', 51]],
    [ErrorCode.POLICY_VIOLATION, ['orders', 10_003]],
  ];
  for (const [code, ...growths] of cases) {
    for (const validateOnly of [true, false]) {
      t.deepEqual(await grow(connection, growths, { validateOnly }), [code], JSON.stringify(growths));
    }
  }
  t.deepEqual(await list(), { orders: 2, __consumer_offsets: 50 });
});

test('a topic grows to 100,000 partitions and no further', async (t) => {
  const { connection, create } = await open(t);
  await create('wide');
  for (let count = 10_000; count <= 100_000; count += 10_000) {
    t.deepEqual(await grow(connection, [['wide', count]]), [ErrorCode.NONE]);
  }
  t.deepEqual(await grow(connection, [['wide', 100_001]]), [ErrorCode.POLICY_VIOLATION]);
});
