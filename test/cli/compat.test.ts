import { ok } from 'node:assert/strict';
import test from 'ava';
import type { Connection } from '../../src/client/connection.ts';
import { eventually } from '../../src/compat/eventually.ts';
import type { Case } from '../../src/compat/feature.ts';
import { like } from '../../src/compat/like.ts';
import { Names } from '../../src/compat/names.ts';
import { runSuite } from '../../src/compat/run-suite.ts';
import { ListGroups, Metadata, OffsetCommit } from '../../src/protocol/generated/messages.ts';
import { freePort } from '../../tools/services/process.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { testAuthority } from '../support/certificates.ts';
import { createTopic } from '../support/records.ts';
import { ADMINISTRATOR, passwordOf, saslOf } from '../support/sign-in.ts';
import { spawnVarve, varveHere } from './run.ts';

async function namesOn(connection: Connection) {
  const { topics } = await connection.call(Metadata, 12, { topics: null });
  const { groups } = await connection.call(ListGroups, 4, {});
  return [
    ...topics.filter(({ isInternal }) => !isInternal).map(({ name }) => name),
    ...groups.map(({ groupId }) => groupId),
  ];
}

test.serial('over TLS and SASL it prints a row for each feature, and names a flag that is missing', async (t) => {
  const { files, caFile, client } = await testAuthority(await temporaryFolder(t));
  const broker = await startTestBroker(t, { ...files, protocol: 'sasl_ssl' });
  await broker.setPassword(ADMINISTRATOR, passwordOf(ADMINISTRATOR), true);
  const run = (password: string, ...args: string[]) =>
    varveHere(['compat', '--broker', broker.address, '--feature', 'timestamps', ...args], { VARVE_PASSWORD: password });
  const signIn = ['--tls-ca', caFile, '--user', ADMINISTRATOR];
  const { code, stdout, stderr } = await run(passwordOf(ADMINISTRATOR), ...signIn);
  t.is(code, 0, stderr);
  t.regex(stdout, /^FEATURE +PASSED +FAILED +SKIPPED\ntimestamps +3 +0 +0\nall +3 +0 +0\n$/);
  t.deepEqual(await namesOn(await broker.connect('test', { tls: client(), sasl: saslOf(ADMINISTRATOR) })), []);
  t.regex((await run('wrong', ...signIn)).stderr, /Cannot sign in/);

  await broker.setPassword('guest', 'the password of a guest');
  const denied = await run('the password of a guest', '--tls-ca', caFile, '--user', 'guest', '--json');
  t.regex(denied.stderr, /3 cases failed. Give the user all rights/);
  t.like(JSON.parse(denied.stdout.split('\n')[0]), { feature: 'timestamps', status: 'failed' });
  t.regex(denied.stdout, /AUTHORIZATION_FAILED/);
});

test.serial('a missing broker, an unknown feature and the archive without --admin are refused at once', async (t) => {
  const broker = `127.0.0.1:${await freePort()}`;
  const refusal = async (...args: string[]) => (await varveHere(['compat', '--broker', broker, ...args])).stderr;
  t.regex(await refusal(), /No Kafka broker answers at .*--broker/);
  t.regex(await refusal('--feature', 'grups'), /--feature .*groups/);
  t.regex(await refusal('--feature', 'archive'), /Add --admin URL/);
});

test('a case that fails or overruns is reported, and its topics and live groups go, but no others', async (t) => {
  const broker = await startTestBroker(t);
  const connection = await broker.connect();
  await createTopic(connection, 'compat-bystander');
  const topics = [{ name: 'compat-bystander', partitions: [{ partitionIndex: 0, committedOffset: 0 }] }];
  await connection.call(OffsetCommit, 8, { groupId: 'compat-reader', generationIdOrMemberEpoch: -1, topics });
  const outcomeOf = async (run: Case['run'], caseTimeoutMs: number) => {
    const settings = { caseTimeoutMs, signal: new AbortController().signal };
    const report = await runSuite([{ feature: 'f', title: 't', run }], { brokers: [broker.address] }, settings);
    t.is(report.leftBehind, undefined);
    return report.outcomes[0];
  };
  const failing = await outcomeOf(async (client) => {
    await client.join(await client.createTopic());
    ok((await namesOn(connection)).length < 4, 'It made two.');
  }, 120_000);
  t.like(failing, { status: 'failed', problem: 'It made two.' });
  const endless = await outcomeOf(async (client) => void (await client.read(await client.createTopic(), 1)), 300);
  t.regex(endless.problem, /--timeout/);
  t.deepEqual(await namesOn(connection), ['compat-bystander', 'compat-reader']);
});

test('Ctrl-C ends the run, removes what it made, and exits 130', async (t) => {
  const broker = await startTestBroker(t);
  const connection = await broker.connect();
  const { child, finished } = spawnVarve(t, ['compat', '--broker', broker.address, '--feature', 'groups,fetching']);
  await eventually('a group', async () => (await namesOn(connection)).some((name) => name.includes('-group-')));
  child.kill('SIGINT');
  const { code, stdout } = await finished;
  t.is(code, 130);
  t.regex(stdout, /^all +\d+ +0 +[1-9]\d*$/m);
  t.deepEqual(await namesOn(connection), []);
});

test('a removal gives up on a broker that has gone, and does not pass for done', async (t) => {
  const names = new Names();
  names.draw('topic');
  await t.throwsAsync(names.remove({ brokers: [`127.0.0.1:${await freePort()}`] }, 200), { message: /connect/i });
});

test('like allows further fields, but no other value and no further items', (t) => {
  t.notThrows(() => like([{ a: 1, b: 2 }], [{ a: 1 }]));
  for (const actual of [[{ a: 2 }], [{}], [], [{ a: 1 }, { a: 1 }], undefined])
    t.throws(() => like(actual, [{ a: 1 }]));
});
