import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import test from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { eventually } from '../../src/compat/eventually.ts';
import { CreateTopics, ListGroups, Metadata } from '../../src/protocol/generated/messages.ts';
import { startKafka } from '../../tools/services/kafka.ts';
import { stagePackage } from '../../tools/services/package.ts';
import { temporaryFolder } from '../support/broker.ts';

test('varve compat, as it is packed, passes on a new stock Kafka, and removes only what it made', async (t) => {
  t.timeout(15 * 60_000);
  const { main } = await stagePackage(await temporaryFolder(t));
  const kafka = await startKafka();
  t.teardown(async () => void (await kafka.stop()));
  const connection = await Connection.open(kafka.address);
  t.teardown(() => connection.close());
  await connection.call(CreateTopics, 7, {
    topics: [{ name: 'compat-bystander', numPartitions: 1, replicationFactor: 1 }],
  });

  const running = promisify(execFile)(process.execPath, [main, 'compat', '--broker', kafka.address]);
  const { stdout } = await running.catch((error: Error & { stdout: string }) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  t.log(stdout);
  const [, skipped] = /^archive +0 +0 +(\d+)$/m.exec(stdout);
  t.regex(stdout, new RegExp(`^all +[1-9]\\d+ +0 +${skipped}$`, 'm'));

  const left = await eventually('the deletions to show', async () => {
    const { topics } = await connection.call(Metadata, 12, { topics: null });
    const names = topics.filter(({ isInternal }) => !isInternal).map(({ name }) => name);
    return names.length <= 1 ? names : undefined;
  });
  t.deepEqual(left, ['compat-bystander']);
  t.deepEqual((await connection.call(ListGroups, 4, {})).groups, []);
});
