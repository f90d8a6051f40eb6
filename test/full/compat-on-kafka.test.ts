import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import test from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import {
  CreateTopics,
  DescribeTransactions,
  FindCoordinator,
  ListGroups,
  Metadata,
  OffsetFetch,
} from '../../src/protocol/generated/messages.ts';
import { startKafka } from '../../tools/services/kafka.ts';
import { eventually } from '../compat/support/eventually.ts';

/** A new Kafka makes and loads its coordinators on first use, and kafkajs does not wait for that everywhere. */
async function loadCoordinators(connection: Connection) {
  // Consecutive characters hash to every partition of the internal topics.
  const keys = Array.from({ length: 50 }, (_, index) => `load-${String.fromCharCode(65 + index)}`);
  await eventually('the coordinators to load', async () => {
    for (const keyType of [0, 1]) await connection.call(FindCoordinator, 3, { key: keys[0], keyType });
    const { groups } = await connection.call(OffsetFetch, 8, {
      groups: keys.map((groupId) => ({ groupId, topics: null })),
    });
    const { transactionStates } = await connection.call(DescribeTransactions, 0, { transactionalIds: keys });
    const isUnknown = ({ errorCode }) => errorCode === ErrorCode.TRANSACTIONAL_ID_NOT_FOUND;
    return groups.every(({ errorCode }) => errorCode === ErrorCode.NONE) && transactionStates.every(isUnknown);
  });
}

test('the compatibility suite passes on stock Kafka, and removes only what it made', async (t) => {
  t.timeout(15 * 60_000);
  const kafka = await startKafka();
  t.teardown(async () => void (await kafka.stop()));
  const connection = await Connection.open(kafka.address);
  t.teardown(() => connection.close());
  await loadCoordinators(connection);
  await connection.call(CreateTopics, 7, {
    topics: [{ name: 'compat-bystander', numPartitions: 1, replicationFactor: 1 }],
  });

  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['node_modules/.bin/ava', '--config', 'test/compat/ava.config.js', '--no-color'],
    { env: { ...process.env, VARVE_TEST_BROKER: kafka.address, VARVE_TEST_ADMIN: '' } },
  ).catch((error: Error & { stdout: string }) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  t.regex(stdout, /\d+ tests passed/);
  t.regex(stderr, /Leaving out test\/compat\/varve-only\.test\.ts/);

  const left = await eventually('the deletions to show', async () => {
    const { topics } = await connection.call(Metadata, 12, { topics: null });
    const names = topics.filter(({ isInternal }) => !isInternal).map(({ name }) => name);
    return names.length <= 1 ? names : undefined;
  });
  t.deepEqual(left, ['compat-bystander']);
  t.deepEqual((await connection.call(ListGroups, 4, {})).groups, []);
});
