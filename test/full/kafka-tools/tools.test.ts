import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { eventually } from '../../../src/compat/eventually.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { clientOf, programs } from '../clients/programs.ts';
import { endsOf, observe, samples, sortedLines } from '../clients/support/observer.ts';
import { java, linesOf, run } from '../clients/support/run.ts';
import { evict, serve } from '../clients/support/varve.ts';
import { background } from './background.ts';
import { callTool, classPath, TOOLS } from './tool-host.ts';

async function setUp(t: ExecutionContext) {
  const varve = await serve(t);
  const server = ['--bootstrap-server', varve.address];
  const tool = (name: string) => (line: string) => callTool([`${TOOLS}.${name}`, ...server, ...line.split(' ')]);
  // The console tools own their process: its input, and its shutdown hooks.
  const alone = (name: string, line: string) => java(classPath, `${TOOLS}.${name}`, ...server, ...line.split(' '));
  return { varve, tool, alone, observer: await observe(t, varve) };
}

test.serial('kafka-topics creates, grows, describes, lists and deletes', async (t) => {
  const topics = (await setUp(t)).tool('TopicCommand');
  const create = '--create --topic silt --partitions 2 --replication-factor 3 --config min.insync.replicas=2';
  t.is(await topics(create), 'Created topic silt.');
  await t.throwsAsync(topics(create), { message: /already exists/ });
  await topics('--alter --topic silt --partitions 3');

  const [summary, ...partitions] = linesOf(await topics('--describe --topic silt'));
  t.regex(
    summary,
    /^Topic: silt TopicId: \S{22} PartitionCount: 3 ReplicationFactor: 1 Configs: .*min.insync.replicas=2/,
  );
  t.is(partitions.length, 3);
  partitions.forEach((line, index) =>
    t.regex(line, RegExp(`Partition: ${index} Leader: (\\d+) Replicas: \\1 Isr: \\1`)),
  );
  t.is(await topics('--describe --unavailable-partitions'), '');
  t.is(await topics('--list --exclude-internal'), 'silt');
  await topics('--delete --topic silt');
  t.is(await topics('--list --exclude-internal'), '');
});

test.serial('kafka-configs sets, describes and removes configs', async (t) => {
  const { tool, observer } = await setUp(t);
  const configs = tool('ConfigCommand');
  await observer.create('silt');
  await configs('--alter --topic silt --add-config retention.ms=60000,cleanup.policy=[compact,delete]');
  t.like(await observer.configs('silt'), { 'retention.ms': '60000', 'cleanup.policy': 'compact,delete' });
  t.regex(await configs('--describe --topic silt'), /retention.ms=60000 .*DYNAMIC_TOPIC_CONFIG:retention.ms=60000/);

  await configs('--alter --topic silt --delete-config retention.ms');
  t.notRegex(await configs('--describe --topic silt'), /^retention.ms/m);
  t.regex(await configs('--describe --topic silt --all'), /^retention.ms=-1 /m);
  await t.throwsAsync(configs('--alter --topic silt --add-config retention.ms=soon'), { message: /retention.ms/ });
  t.regex(await configs('--describe --entity-type brokers --all'), /^num.partitions=1 /m);
});

test.serial('the console producer and consumer carry records through the archive', async (t) => {
  const { varve, alone, observer } = await setUp(t);
  const lines = sortedLines(samples(100));
  await observer.create('silt');
  await run(alone('ConsoleProducer', '--topic silt --reader-property parse.key=true'), lines.join('\n'));
  t.deepEqual(sortedLines(await observer.read('silt')), lines);

  await evict(t, varve, 'silt');
  const options = '--topic silt --from-beginning --max-messages 100 --formatter-property print.key=true';
  t.deepEqual(linesOf(await run(alone('consumer.ConsoleConsumer', options))).sort(), lines);
});

for (const protocol of ['classic', 'consumer']) {
  test.serial(`kafka-consumer-groups describes, resets and deletes a ${protocol} group`, async (t) => {
    const { tool, alone, observer } = await setUp(t);
    const groups = tool('consumer.group.ConsumerGroupCommand');
    await observer.create('silt');
    await observer.write('silt', samples(30));
    const settings = [`group.protocol=${protocol}`, 'client.id=reader', 'auto.commit.interval.ms=100'];
    const options = ['--topic silt --group readers --from-beginning', ...settings].join(' --command-property ');
    const member = await background(t, alone('consumer.ConsoleConsumer', options));
    await eventually('the member to commit', () => observer.hasConsumed('readers', 'silt'));

    t.regex(await groups('--list --state --type'), RegExp(`^readers ${protocol} Stable$`, 'im'));
    t.regex(await tool('GroupsCommand')('--list'), RegExp(`^readers ${protocol} consumer$`, 'im'));
    t.regex(await groups('--describe --group readers'), /^readers silt 2 10 10 0 \S+ \/127.0.0.1 reader$/m);
    t.regex(await groups('--describe --group readers --members --verbose'), /reader 3 .*silt:0,1,2/);
    t.regex(await groups('--describe --group readers --state'), /Stable 1$/m);
    t.regex(await groups('--delete --group readers'), /GroupNotEmptyException/);

    await member.stop();
    await eventually('the group to empty', async () => (await observer.group('readers'))?.groupState === 'Empty');
    await groups('--reset-offsets --group readers --topic silt --shift-by -4 --execute');
    t.deepEqual(await observer.offsets('readers', 'silt'), [6, 6, 6]);
    await groups('--delete-offsets --group readers --topic silt:1');
    t.deepEqual(await observer.offsets('readers', 'silt'), [6, -1, 6]);
    await groups('--delete --group readers');
    t.is(await groups('--list'), '');
  });
}

test.serial('kafka-delete-records moves the start that kafka-get-offsets reports', async (t) => {
  const { tool, observer } = await setUp(t);
  await observer.create('silt');
  await observer.write('silt', samples(30));
  const ends = endsOf(await observer.read('silt'));
  const file = join(await temporaryFolder(t), 'offsets.json');
  await writeFile(file, JSON.stringify({ version: 1, partitions: [{ topic: 'silt', partition: 1, offset: 4 }] }));
  t.regex(await tool('DeleteRecordsCommand')(`--offset-json-file ${file}`), /silt-1 low_watermark: 4/);

  const offsets = async (time: string) => linesOf(await tool('GetOffsetShell')(`--topic silt --time ${time}`));
  t.deepEqual(await offsets('earliest'), ['silt:0:0', 'silt:1:4', 'silt:2:0']);
  t.deepEqual(
    await offsets('latest'),
    ends.map((end, partition) => `silt:${partition}:${end}`),
  );
});

test.serial('the tools for features, log folders and transactions read the broker', async (t) => {
  const { varve, tool, observer } = await setUp(t);
  await observer.create('silt');
  await observer.write('silt', samples(30));
  await (await clientOf(programs['confluent-kafka'], varve)).copy('silt', 'clerks', 30, 'silt', 'commit');
  await eventually('the transaction to end', () => observer.offsets('clerks', 'silt'));

  t.regex(await tool('FeatureCommand')('describe'), /transaction.version .* FinalizedVersionLevel: 2/);
  t.regex(await tool('LogDirsCommand')('--describe --topic-list silt'), /"partition":"silt-2","size":[1-9]/);
  const transactions = tool('TransactionsCommand');
  const listed = await eventually('the commit to complete', async () =>
    /^clerks \d+ (\d+) CompleteCommit$/m.exec(await transactions('list')),
  );
  t.regex(await transactions('describe --transactional-id clerks'), RegExp(`clerks ${listed[1]} \\d+ CompleteCommit`));
  t.regex(await transactions('describe-producers --topic silt --partition 0'), RegExp(`^${listed[1]} .* None$`, 'm'));
});

test.serial('kafka-configs sets, describes and removes client quotas', async (t) => {
  const { address } = await startTestBroker(t);
  const configs = (line: string) =>
    callTool([`${TOOLS}.ConfigCommand`, '--bootstrap-server', address, ...line.split(' ')]);
  await configs('--alter --user alice --client-defaults --add-config producer_byte_rate=1024,request_percentage=2.5');
  await configs('--alter --ip 127.0.0.9 --add-config connection_creation_rate=20');
  await configs('--alter --user alice --client-defaults --delete-config request_percentage');
  t.regex(
    await configs('--describe --entity-type users --entity-type clients'),
    /'alice', the default client-id are producer_byte_rate=1024.0$/,
  );
  t.regex(await configs('--describe --entity-type ips'), /'127.0.0.9' are connection_creation_rate=20.0$/);
  await t.throwsAsync(configs('--alter --client c --add-config consumer_byte_rate=0'), { message: /above 0/ });
});
