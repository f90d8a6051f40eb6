import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { pino } from 'pino';
import type { Connection } from '../../src/client/connection.ts';
import { MAX_CHANGES } from '../../src/gateway/handlers/sign-in/scram-credentials.ts';
import { ErrorCode, errorName } from '../../src/protocol/errors.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { saltPassword } from '../../src/protocol/scram.ts';
import { CheckQueue, MAX_WAITING_CHECKS } from '../../src/security/check-queue.ts';
import { FAILURE_DELAY_MS, SignIn } from '../../src/security/sign-in.ts';
import { Users } from '../../src/security/users.ts';
import { deferred } from '../../src/system/signal.ts';
import { Transactor } from '../gateway/transactions/support.ts';
import { openSite } from '../offload/restore/support.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { createTopic, fetchOnce, until } from '../support/records.ts';
import { basicOf, connectAs, passwordOf, saslOf, startSignInBroker, startSignInCluster } from '../support/sign-in.ts';
import { BY_PASSWORD, byScram, closed, isServed, say, shake } from './sasl-support.ts';

const salting = { salt: Buffer.from('salt'), iterations: 4096 };
const saltedPassword = await saltPassword('SCRAM-SHA-512', 'by Kafka', salting);
const upsertion = (name: string, other: object = {}) => ({ name, mechanism: 2, ...salting, saltedPassword, ...other });

async function alter(wire: Connection, request: api.AlterUserScramCredentialsRequestInput) {
  const { results } = await wire.call(api.AlterUserScramCredentials, 0, request);
  return Object.fromEntries(results.map(({ user, errorCode }) => [user, errorName(errorCode)]));
}

async function describe(wire: Connection, names: string[] | null) {
  const { results } = await wire.call(api.DescribeUserScramCredentials, 0, {
    users: names?.map((name) => ({ name })) ?? null,
  });
  return results.map(({ user, errorCode, credentialInfos }) => [
    user,
    errorCode || credentialInfos.map(Object.values).join(' '),
  ]);
}

async function challengeFor(wire: Connection, name: string) {
  await shake(wire, 'SCRAM-SHA-256');
  return (await say(wire, `n,,n=${name},r=a`)).text.replace(/^r=[^,]*/, '');
}

test("Kafka's API sets, describes and deletes credentials", async (t) => {
  const { admin, connectAs, security } = await startSignInBroker(t);
  await security.users.setAdministrator('CN=ops', true);
  t.deepEqual(await alter(admin, { upsertions: [upsertion('bo')] }), { bo: 'NONE' });
  for (const mechanism of ['PLAIN', 'SCRAM-SHA-512'] as const)
    await connectAs({ ...saslOf('bo', 'by Kafka'), mechanism });
  await t.throwsAsync(connectAs(byScram('bo', 'by Kafka')), { message: /Invalid username or password/ });
  for (const all of [null, []])
    t.deepEqual(await describe(admin, all), [
      ['admin', '1,4096 2,4096'],
      ['bo', '2,4096'],
    ]);
  const { DUPLICATE_RESOURCE, RESOURCE_NOT_FOUND } = ErrorCode;
  t.deepEqual(await describe(admin, ['bo', 'bo', 'ANONYMOUS']), [
    ['bo', DUPLICATE_RESOURCE],
    ['ANONYMOUS', RESOURCE_NOT_FOUND],
  ]);
  t.deepEqual(await alter(admin, { deletions: [{ name: 'bo', mechanism: 1 }] }), { bo: 'RESOURCE_NOT_FOUND' });
  t.deepEqual(await alter(admin, { deletions: [{ name: 'bo', mechanism: 2 }] }), { bo: 'NONE' });
  t.deepEqual(
    security.users.list().map(({ name }) => name),
    ['CN=ops', 'admin'],
  );
});

test('a credential that could not work is refused, and nothing is stored', async (t) => {
  const { admin, security } = await startSignInBroker(t);
  const faults = [
    { iterations: 4095 },
    { iterations: 16_385 },
    { salt: Buffer.alloc(0) },
    { salt: Buffer.alloc(257) },
    { mechanism: 1 },
  ];
  const upsertions = [
    ...['', '*', 'ANONYMOUS', 'a\0b', 'é'.repeat(257)].map((name) => upsertion(name)),
    ...faults.map((fault, index) => upsertion(`u${index}`, fault)),
  ];
  t.deepEqual(
    Object.values(await alter(admin, { upsertions })),
    upsertions.map(() => 'UNACCEPTABLE_CREDENTIAL'),
  );
  t.deepEqual(
    await alter(admin, {
      deletions: [{ name: 'twice', mechanism: 1 }],
      upsertions: [upsertion('twice'), upsertion('odd', { mechanism: 3 }), upsertion('', { mechanism: 3 })],
    }),
    { twice: 'DUPLICATE_RESOURCE', odd: 'UNSUPPORTED_SASL_MECHANISM', '': 'UNACCEPTABLE_CREDENTIAL' },
  );
  const tooMany = Array.from({ length: MAX_CHANGES + 1 }, (_, index) => upsertion(`u${index}`));
  t.deepEqual(new Set(Object.values(await alter(admin, { upsertions: tooMany }))), new Set(['INVALID_REQUEST']));
  for (const password of ['', 'a\0', 'x'.repeat(1025)]) {
    await t.throwsAsync(security.users.setPassword('bo', password), { message: /A password has 1 to 1024 bytes/ });
  }
  t.is(security.users.list().length, 1);
});

test('one who manages users cannot become an administrator, nor does a new user inherit the mark', async (t) => {
  const { admin, addUser, connectAs, security } = await startSignInBroker(t);
  await addUser('clerk');
  await security.users.setAdministrator('CN=ops', true);
  const mayAlterCluster = {
    resourceType: 4,
    resourceName: 'kafka-cluster',
    resourcePatternType: 3,
    operation: 7,
    permissionType: 3,
  };
  await admin.call(api.CreateAcls, 3, { creations: [{ ...mayAlterCluster, principal: 'User:clerk', host: '*' }] });
  const clerk = await connectAs('clerk');
  const denied = 'CLUSTER_AUTHORIZATION_FAILED';
  t.deepEqual(await alter(clerk, { upsertions: ['admin', 'CN=ops', 'bo'].map((name) => upsertion(name)) }), {
    admin: denied,
    'CN=ops': denied,
    bo: 'NONE',
  });
  t.deepEqual(await alter(clerk, { deletions: [{ name: 'admin', mechanism: 1 }] }), { admin: denied });

  await security.users.setAdministrator('bo', true);
  await alter(admin, { deletions: [{ name: 'bo', mechanism: 2 }] });
  t.deepEqual(await alter(clerk, { upsertions: [upsertion('bo')] }), { bo: 'NONE' });
  t.deepEqual(
    ['User:bo', 'User:CN=ops', 'CN=ops', undefined].map((each) => security.users.isAdministrator(each)),
    [false, true, false, false],
  );
});

test("a change of one's own password is answered before it ends the session", async (t) => {
  const { admin } = await startSignInBroker(t);
  t.deepEqual(await alter(admin, { upsertions: [upsertion('admin')] }), { admin: 'NONE' });
  await closed(admin);
});

test('users reach every gateway, and a new password or a removal ends their sessions there', async (t) => {
  const { gateways, securities, addUser } = await startSignInCluster(t);
  const [near, far] = securities.map(({ users }) => users);
  await Promise.all(['bo', 'cy', 'di'].map((name) => addUser(name)));
  await until(() => far.list().length === 4);
  const [bo, cy, di] = await Promise.all(
    ['bo', byScram('cy'), 'di'].map((who) => connectAs(t, gateways[1].address, who)),
  );
  await Promise.all([near.setAdministrator('di', true), addUser('bo', 'new'), near.remove('cy')]);
  await Promise.all([bo, cy].map(closed));
  t.true(await isServed(di));
  for (const name of ['bo', 'cy']) await t.throwsAsync(connectAs(t, gateways[1].address, name), { message: /Invalid/ });
  t.true(await isServed(await connectAs(t, gateways[1].address, saslOf('bo', 'new'))));
  const decoys = await Promise.all(gateways.map(async ({ connect }) => challengeFor(await connect(), 'nobody')));
  t.is(decoys[0], decoys[1]);
});

test('gateways need no user to commit a transaction together, or to ask each other for their ends', async (t) => {
  const { gateways, leaderOf, coordinatorOf } = await startSignInCluster(t);
  await createTopic(gateways[0].wire, 't', 16);
  const coordinator = await coordinatorOf('x', 'transaction');
  const { topics } = await coordinator.wire.call(api.Metadata, 12, { topics: [{ name: 't' }] });
  const far = topics[0].partitions.find(({ leaderId }) => leaderId !== coordinator.nodeId).partitionIndex;
  const { wire } = await leaderOf('t', far);
  const transactor = new Transactor(coordinator.wire);
  await until(async () => (await transactor.init()) === 'NONE');
  await until(async () => (await transactor.copy(wire).produce('a', [far])) === 'NONE');
  t.is(await transactor.end(true), 'NONE');
  await until(async () => (await fetchOnce(wire, 't', far, 0)).lastStableOffset === 2);

  const headers = { authorization: basicOf('admin') };
  const listed = await (await fetch(`${coordinator.adminUrl}/topics/t/segments`, { headers })).text();
  t.like(JSON.parse(listed), { partition: far, endOffset: 2 });
});

test('users come back with a restore and reach a read-only broker, and no password is stored', async (t) => {
  const site = await openSite(t);
  const first = await startSignInBroker(t, { archive: site.archive });
  await first.addUser('bo');
  const decoy = await challengeFor(await first.connect(), 'nobody');
  await first.stop();
  const stored = [site.folder, first.dataDir].flatMap((folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true }),
  );
  t.false(
    stored.some((file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes(passwordOf('bo'))),
  );

  const follower = await site.start({ protocol: 'sasl_plaintext', readOnly: true });
  const refused = await alter(await connectAs(t, follower.address, 'admin'), { upsertions: [upsertion('cy')] });
  t.deepEqual(refused, { cy: 'POLICY_VIOLATION' });
  const restored = await site.start({ protocol: 'sasl_plaintext', dataDir: (await site.restore()).dataDir });
  for (const mechanism of BY_PASSWORD) await connectAs(t, restored.address, { ...saslOf('bo'), mechanism });
  t.is((await describe(await connectAs(t, restored.address, 'admin'), null)).length, 2);
  t.is(await challengeFor(restored.wire, 'nobody'), decoy);
});

test('data that had sign-in is not served without it, unless that is asked for', async (t) => {
  const site = await openSite(t);
  const first = await site.start({ protocol: 'sasl_plaintext' });
  await first.stop();
  const refusal = { message: /last served with sign-in.*--allow-anonymous/ };
  await t.throwsAsync(site.start({ dataDir: first.dataDir }), refusal);
  await t.throwsAsync(site.start({ readOnly: true }), refusal);
  const { dataDir } = await site.restore();
  await t.throwsAsync(site.start({ dataDir }), refusal);

  const open = await site.start({ dataDir, allowAnonymous: true });
  t.regex(JSON.stringify(open.logs), /Sign-in is now off/);
  await open.setPassword('for later', 'secret', true);
  await open.stop();
  await createTopic((await site.start({ dataDir })).wire, 'silt');
});

test('nor is that of a cluster whose gateways have all stopped', async (t) => {
  const { gateways, add } = await startSignInCluster(t, 1);
  await gateways[0].stop();
  await t.throwsAsync(add({ protocol: 'plaintext' }), { message: /last served with sign-in/ });
  await createTopic(await connectAs(t, (await add()).address, 'admin'), 'silt');
});

test('the limit on users holds for those that are added at once', async (t) => {
  const { security } = await startSignInBroker(t);
  const users = new Users(security.registry.of('user'), 3);
  const outcomes = await Promise.allSettled([...'abcde'].map((name) => users.setAdministrator(name, true)));
  t.is(outcomes.filter(({ status }) => status === 'fulfilled').length, 2);
  await t.throwsAsync(users.setPassword('f', 'x'), { message: /at most 3 users/ });
  await users.setPassword('admin', 'new');
  await users.remove('admin');
  await t.notThrowsAsync(users.setPassword('f', 'x'));
});

test('a failure is delayed and seldom logged, and a password that has just worked waits for no hashing', async (t) => {
  const { users } = (await startSignInBroker(t)).security;
  const [clock, queue, lines] = [new FakeClock(), new CheckQueue(), [] as string[]];
  const logger = pino({}, { write: (line) => void lines.push(JSON.parse(line).msg) });
  const signIn = new SignIn({ users, queue, clock, logger, checkToken: undefined, lifetimeMs: undefined });
  const check = (password: string) => signIn.byPassword('admin', password, 'a');
  const failures = Promise.all([...Array(25).fill('wrong').map(check), signIn.byToken('any', 'a')]);
  await until(() => clock.timerCount === 26);
  clock.advance(FAILURE_DELAY_MS);
  t.deepEqual([new Set(await failures), lines.length], [new Set([undefined]), 20]);
  clock.advance(60_000);
  void check('');
  await until(() => lines.includes('6 more sign-ins failed, and were not logged'));

  await check(passwordOf('admin'));
  void queue.run('b', () => deferred().promise);
  t.is(await check(passwordOf('admin')), 'User:admin');
});

test('checks run one at a time, addresses take turns, and a flood loses only its own places', async (t) => {
  const [queue, gate, order] = [new CheckQueue(), deferred(), [] as string[]];
  const run = (host: string) => queue.run(host, () => (order.push(host), gate.promise));
  const outcomes = Promise.allSettled([...Array(MAX_WAITING_CHECKS + 5).fill('flood'), 'good'].map(run));
  t.is(order.length, 1);
  gate.resolve();
  t.is((await outcomes).filter(({ status }) => status === 'rejected').length, 5);
  t.true([1, 2].includes(order.indexOf('good')));
});
