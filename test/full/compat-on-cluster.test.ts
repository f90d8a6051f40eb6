import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import test from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { startCluster } from '../../tools/services/cluster.ts';
import { installKafka } from '../../tools/services/kafka.ts';
import { temporaryFolder } from '../support/broker.ts';
import { batchOf, createTopic, produce } from '../support/records.ts';
import { spawnVarve } from '../cli/run.ts';
import { eventually } from '../../src/compat/eventually.ts';
import { java } from './clients/support/run.ts';

const cluster = await startCluster({ args: ['--initial-rebalance-delay', '0ms'] });
test.after.always(() => cluster.stop());
const [first] = cluster.gateways;

async function outputOf([program, ...args]: string[], variables = {}) {
  const running = promisify(execFile)(program, args, { env: { ...process.env, ...variables } });
  const { stdout } = await running.catch((error: Error & { stdout: string }) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

test.serial('the compatibility suite passes on three gateways, none of which logs an error', async (t) => {
  const suite = [process.execPath, 'node_modules/.bin/ava', '--config', 'test/compat/ava.config.js', '--no-color'];
  const brokers = cluster.gateways.map(({ address }) => address).join(',');
  t.regex(await outputOf(suite, { VARVE_TEST_BROKER: brokers, VARVE_TEST_ADMIN: first.adminUrl }), /\d+ tests passed/);
  for (const gateway of cluster.gateways) t.notRegex(gateway.output(), /"level":[56]0/);
});

test.serial("Kafka's reassignment tool moves every partition to one gateway, and verifies that", async (t) => {
  const wire = await Connection.open(first.address);
  t.teardown(() => wire.close());
  await createTopic(wire, 'silt', 6);
  const describe = () => wire.call(Metadata, 12, { topics: [{ name: 'silt' }] });
  const { nodeId } = (await describe()).brokers.at(-1);
  const partitions = [0, 1, 2, 3, 4, 5].map((partition) => ({ topic: 'silt', partition, replicas: [nodeId] }));
  const plan = join(await temporaryFolder(t), 'plan.json');
  await writeFile(plan, JSON.stringify({ version: 1, partitions }));
  const tool = java(await installKafka(), 'org.apache.kafka.tools.reassign.ReassignPartitionsCommand');
  const reassign = (...words: string[]) =>
    outputOf([...tool, '--bootstrap-server', first.address, '--reassignment-json-file', plan, ...words]);

  t.regex(await reassign('--execute', '--throttle', '1000000'), /Successfully started partition reassignments/);
  await eventually('the moves', async () =>
    (await describe()).topics[0].partitions.every(({ leaderId }) => leaderId === nodeId),
  );
  t.is((await reassign('--verify')).match(/is completed/g).length, 6);
});

test.serial('varve replay reads on when the leader that it was pointed at freezes', async (t) => {
  const wire = await Connection.open(first.address);
  t.teardown(() => wire.close());
  await createTopic(wire, 'clay');
  const { brokers, topics } = await wire.call(Metadata, 12, { topics: [{ name: 'clay' }] });
  const { port } = brokers.find(({ nodeId }) => nodeId === topics[0].partitions[0].leaderId);
  const leader = cluster.gateways.find(({ address }) => address.endsWith(`:${port}`));
  const writer = await Connection.open(leader.address);
  t.teardown(() => writer.close());
  const values = [...'abcdefghijkl'].map((letter) => letter.repeat(700_000));
  for (const value of values) t.like(await produce(writer, 'clay', 0, batchOf([value])), { errorCode: 0 });

  const { child, finished } = spawnVarve(t, ['replay', 'clay', '--broker', leader.address, '--timeout', '2m']);
  // It cannot get far ahead of its output.
  child.stdout.once('data', () => leader.signal('SIGSTOP'));
  const { code, stdout, stderr } = await finished;
  t.is(code, 0, stderr);
  t.true(stdout === `${values.join('\n')}\n`);
});
