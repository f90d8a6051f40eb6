// What a tenant's user can see and do.
import test from 'ava';
import kafkajs from 'kafkajs';
import { errorName } from '../../../src/protocol/errors.ts';
import { CreateAcls, FindCoordinator, OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { restoreDataDir } from '../../../src/restore.ts';
import { folderArchive, ports } from '../../repair/support.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { createTopic, fetchOnce, until } from '../../support/records.ts';
import {
  ADMINISTRATOR,
  basicOf,
  connectAs,
  passwordOf,
  startSignInBroker,
  startSignInCluster,
} from '../../support/sign-in.ts';
import { adminOf, namesOf, retentionOf, tryCreate, tryDelete, trySend } from './support.ts';

const DENIED = 'TOPIC_AUTHORIZATION_FAILED';
const [TOPIC, GROUP, TRANSACTIONAL_ID] = [2, 3, 5];
const [ALL, DENY, ALLOW, LITERAL] = [2, 2, 3, 3];

const managerOf = (broker) => adminOf(broker, basicOf(ADMINISTRATOR));

async function start(t, options = {}) {
  const broker = await startSignInBroker(t, options);
  const manager = managerOf(broker);
  await broker.addUser('alice');
  for (const name of ['acme.logs.old', 'plain']) await createTopic(broker.admin, name);
  await manager.found({ retentionMs: '100000d' }, ['alice']);
  await manager.found({}, ['User:bob'], 'acme2.logs');
  for (const name of ['acme.logs.new', 'acme2.logs.t']) await createTopic(broker.admin, name);
  async function addAcl(resourceType: number, resourceName: string, permissionType: number) {
    const acl = { resourceType, resourceName, resourcePatternType: LITERAL, operation: ALL, permissionType };
    await broker.admin.call(CreateAcls, 3, { creations: [{ ...acl, principal: 'User:alice', host: '*' }] });
  }
  return { ...broker, manager, addAcl, alice: await broker.connectAs('alice') };
}

test("kafkajs works inside its user's tenant without an ACL, and hears once that it is full", async (t) => {
  const { address, manager, admin: wire } = await start(t);
  const sasl = { mechanism: 'plain', username: 'alice', password: passwordOf('alice') } as const;
  const kafka = new kafkajs.Kafka({ brokers: [address], sasl, logLevel: kafkajs.logLevel.NOTHING });
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = kafka.producer({ createPartitioner, transactionalId: 'acme.writer' });
  const plain = kafka.producer({ createPartitioner, idempotent: true });
  const [admin, consumer] = [kafka.admin(), kafka.consumer({ groupId: 'acme.readers', maxWaitTimeInMs: 20 })];
  for (const client of [admin, producer, plain, consumer]) {
    await client.connect();
    t.teardown(() => client.disconnect());
  }
  const record = { topic: 'acme.logs.auto', messages: [{ value: 'hello' }] };
  const transaction = await producer.transaction();
  await transaction.send(record);
  await transaction.commit();
  const values = [];
  await consumer.subscribe({ topic: /.*/, fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void values.push(String(message.value)) });
  await until(() => values.length > 0);
  t.deepEqual([values, (await admin.listTopics()).sort()], [['hello'], ['acme.logs.auto', 'acme.logs.new']]);
  const topics = [{ name: 'plain', partitions: [{ partitionIndex: 0, committedOffset: 0n }] }];
  await wire.call(OffsetCommit, 8, { groupId: 'others', generationIdOrMemberEpoch: -1, memberId: '', topics });
  t.like((await admin.listGroups()).groups, [{ groupId: 'acme.readers' }, undefined]);
  await manager.set({ maxBytes: 1 });
  await t.throwsAsync(plain.send(record), { message: /policy/i });
});

test('no ACL opens what the tenant does not own, and a denial still closes what it does', async (t) => {
  const { alice, addAcl, admin } = await start(t);
  for (const type of [TOPIC, GROUP, TRANSACTIONAL_ID]) await addAcl(type, '*', ALLOW);
  await admin.call(FindCoordinator, 3, { key: 'g', keyType: 0 });
  t.deepEqual(await namesOf(alice), ['acme.logs.new']);
  for (const name of ['plain', 'acme.logs.old', 'acme2.logs.t', '__consumer_offsets', '__transaction_state']) {
    const fetched = errorName((await fetchOnce(alice, name, 0, 0)).errorCode);
    t.deepEqual([fetched, await trySend(alice, name), await tryDelete(alice, name)], [DENIED, DENIED, DENIED], name);
  }
  for (const name of ['acme.t', 'acme.logs', 'acme.other.t', 'acme_logs_t', 'acme.logs_t', 'acme2.logs.u']) {
    t.is(await tryCreate(alice, name), DENIED, name);
  }
  for (const keyType of [0, 1]) {
    const { coordinators } = await alice.call(FindCoordinator, 4, {
      keyType,
      coordinatorKeys: ['acme.x', 'acme', 'acme2.x'],
    });
    const allowed = coordinators.filter(({ errorCode }) => !/AUTHORIZATION/.test(errorName(errorCode)));
    t.deepEqual(
      allowed.map(({ key }) => key),
      ['acme.x'],
    );
  }
  await addAcl(TOPIC, 'acme.logs.new', DENY);
  t.deepEqual([await trySend(alice, 'acme.logs.new'), await tryCreate(alice, 'acme.logs.t')], [DENIED, 'NONE']);
});

test("administrators manage, and a tenant's user may look at its own tenant only", async (t) => {
  const broker = await start(t);
  const { call, show, set, adopt } = adminOf(broker, basicOf('alice'));
  for (const [path, name] of [
    ['/tenants', 'acme'],
    ['/tenants/acme', 'acme'],
    ['/namespaces', 'acme.logs'],
  ]) {
    t.deepEqual(
      (await call('GET', path)).map((each) => [each.name, each.usage.topicCount]),
      [[name, 1]],
    );
  }
  t.is((await show()).unadopted, undefined);
  await broker.addUser('carol');
  const others = ['/tenants/acme2', '/tenants/none', '/namespaces/acme2.logs', '/namespaces?tenant=acme2'];
  for (const attempt of [
    ...others.map((path) => () => call('GET', path)),
    () => set({ maxBytes: null }),
    () => adopt({ all: true }),
    () => call('POST', '/tenants', { name: 'mine' }),
    () => call('POST', '/namespaces', { name: 'acme.more' }),
    () => call('POST', '/tenants/acme/users', { remove: ['alice'] }),
    ...['/namespaces/acme.logs', '/tenants/acme'].map((path) => () => call('DELETE', path)),
    ...['/tenants', '/namespaces'].map((path) => () => adminOf(broker, basicOf('carol')).call('GET', path)),
  ]) {
    await t.throwsAsync(attempt(), { message: /^403/ });
  }
});

test('a restore and a follower keep tenants, usage, and what was never adopted', async (t) => {
  const { archive } = await folderArchive(t);
  const writer = await start(t, { archive });
  const offload = () => writer.manager.call('POST', '/offload', {});
  await trySend(writer.alice, 'acme.logs.new');
  await createTopic(writer.admin, 'acme.late.t');
  await offload();
  const clock = new FakeClock();
  const follower = await startTestBroker(t, { protocol: 'sasl_plaintext', archive, readOnly: true }, { clock });
  const reader = await connectAs(t, follower.address, 'alice');
  t.deepEqual(await namesOf(reader), ['acme.logs.new']);
  await t.throwsAsync(managerOf(follower).set({ maxTopics: 1 }), { message: /read-only/ });

  await writer.manager.call('POST', '/namespaces', { name: 'acme.late', settings: { retentionMs: '1h' } });
  await writer.manager.adopt({ all: true, shortenRetention: true });
  await offload();
  const expected = await writer.manager.call('GET', '/tenants');
  await writer.stop();
  await until(async () => {
    clock.advance(1000);
    await follower.rewritten();
    return (await namesOf(reader)).length > 1;
  });
  const dataDir = await temporaryFolder(t);
  await restoreDataDir(ports, { dataDir, archive });
  for (const broker of [follower, await startTestBroker(t, { protocol: 'sasl_plaintext', dataDir })]) {
    t.deepEqual(await namesOf(await connectAs(t, broker.address, 'alice')), ['acme.logs.new', 'acme.logs.old']);
    t.is(await retentionOf(await connectAs(t, broker.address, ADMINISTRATOR), 'acme.late.t'), -1);
    t.deepEqual(await managerOf(broker).call('GET', '/tenants'), expected);
  }
});

test('every gateway follows memberships, adoptions and a topic that is created again', async (t) => {
  const { gateways, addUser, securities } = await startSignInCluster(t);
  const [one, two] = gateways.map(managerOf);
  await addUser('alice');
  for (const name of ['acme.logs.a', 'acme.logs.b']) await createTopic(gateways[0].wire, name);
  await one.found({}, ['alice']);
  await until(() => securities[1].tenants.owns('User:alice', TOPIC, 'acme.logs.c'));
  const alice = await connectAs(t, gateways[1].address, 'alice');
  t.deepEqual(await namesOf(alice), []);
  await one.adopt({ topics: ['acme.logs.a'] });
  await tryDelete(gateways[0].wire, 'acme.logs.b');
  await until(async () => (await tryCreate(alice, 'acme.logs.b')) === 'NONE');
  t.deepEqual(await namesOf(alice), ['acme.logs.a', 'acme.logs.b']);

  await two.found({}, [], 'other.logs');
  const joins = [
    one.call('POST', '/tenants/acme/users', { add: ['bob'] }),
    two.call('POST', '/tenants/other/users', { add: ['bob'] }),
  ];
  t.deepEqual((await Promise.allSettled(joins)).map(({ status }) => status).sort(), ['fulfilled', 'rejected']);
  await one.call('POST', '/tenants/acme/users', { remove: ['alice'] });
  await until(async () => (await namesOf(alice)).length === 0);
});
