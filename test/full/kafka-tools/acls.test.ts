import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { createTopic, readValues } from '../../support/records.ts';
import { ADMINISTRATOR, passwordOf, startSignInBroker } from '../../support/sign-in.ts';
import { callTool, TOOLS } from './tool-host.ts';

async function setUp(t: ExecutionContext) {
  const [broker, folder] = await Promise.all([startSignInBroker(t), temporaryFolder(t)]);
  await broker.addUser('ann');
  for (const user of [ADMINISTRATOR, 'ann']) {
    const module = 'org.apache.kafka.common.security.plain.PlainLoginModule';
    const login = `sasl.jaas.config=${module} required username="${user}" password="${passwordOf(user)}";`;
    await writeFile(join(folder, user), `security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n${login}`);
  }
  const toolsOf = (user: string) => (name: string, line: string) => {
    const flags = ['--bootstrap-server', broker.address, '--command-config', join(folder, user)];
    return callTool([
      `${TOOLS}.${name}`,
      ...(name === 'ClusterTool' ? [line, ...flags] : [...flags, ...line.split(' ')]),
    ]);
  };
  const produce = (topic: string, more = '') =>
    toolsOf('ann')('ProducerPerformance', `--topic ${topic} --num-records 3 --record-size 5 --throughput -1${more}`);
  return { ...broker, asAdmin: toolsOf(ADMINISTRATOR), asAnn: toolsOf('ann'), produce };
}

test.serial("kafka-acls adds, lists and removes, and Java's producer obeys", async (t) => {
  const { admin, asAdmin, asAnn, produce } = await setUp(t);
  for (const name of ['logs-a', 'pay']) await createTopic(admin, name);
  const producer = '--allow-principal User:ann --producer --topic logs- --resource-pattern-type prefixed';
  await asAdmin('AclCommand', `--add ${producer}`);
  await asAdmin('AclCommand', '--add --deny-principal User:* --deny-host 10.0.0.0/8 --operation All --topic *');
  await asAdmin('AclCommand', '--add --allow-principal User:ann --operation CreateTokens --user-principal User:bo');
  const matching = await asAdmin('AclCommand', '--list --topic logs-a --resource-pattern-type match');
  t.regex(matching, /name=logs-, patternType=PREFIXED/);
  t.regex(matching, /principal=User:ann, host=\*, operation=WRITE, permissionType=ALLOW/);
  t.regex(matching, /principal=User:\*, host=10.0.0.0\/8, operation=ALL, permissionType=DENY/);
  t.regex(await asAdmin('AclCommand', '--list'), /resourceType=USER, name=User:bo/);
  await t.throwsAsync(asAnn('AclCommand', '--list'), { message: /ClusterAuthorizationException/ });

  await produce('logs-a');
  t.is((await readValues(admin, 'logs-a')).length, 3);
  t.is(await asAnn('TopicCommand', '--list'), 'logs-a');
  await asAdmin('AclCommand', `--remove --force ${producer}`);
  t.notRegex(await asAdmin('AclCommand', '--list'), /logs-/);
  t.is(await asAnn('TopicCommand', '--list'), '');
});

test.serial("Kafka's tools work for a tenant's user, and show only the tenant's things", async (t) => {
  const { admin, asAnn, produce, security } = await setUp(t);
  await security.tenantManager.createTenant('acme');
  await security.tenantManager.createNamespace('acme.logs', {});
  await security.tenantManager.addMember('acme', 'ann');
  for (const name of ['acme.logs.t', 'other']) {
    await createTopic(admin, name);
    await admin.call(OffsetCommit, 8, { groupId: name, topics: [{ name, partitions: [{ committedOffset: 0n }] }] });
  }
  await produce('acme.logs.t');
  await produce('acme.logs.t', ' --transactional-id acme.writer --transaction-duration-ms 1000');
  const outputs = [
    await asAnn('TopicCommand', '--describe'),
    await asAnn('ConfigCommand', '--describe --entity-type topics'),
    await asAnn('consumer.group.ConsumerGroupCommand', '--describe --all-groups'),
    await asAnn('TransactionsCommand', 'list'),
  ].map((output) => output.replaceAll(/^\[.*/gm, ''));
  for (const output of outputs) {
    t.regex(output, /acme\./);
    t.notRegex(output, /other|__/);
  }
  t.regex(await asAnn('ClusterTool', 'cluster-id'), /^Cluster ID: \S{22}$/);
});
