// The codes, and which of them close the connection, are Kafka 4.4's.
import { once } from 'node:events';
import { connect } from 'node:net';
import test from 'ava';
import { Kafka, logLevel, type SASLOptions } from 'kafkajs';
import { converse, signIn } from '../../src/client/sasl.ts';
import { TopicClient } from '../../src/client/topic-client.ts';
import { handlers } from '../../src/gateway/handlers/index.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { writeRequest } from '../../src/protocol/frames.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { keysOf, mask, saltPassword } from '../../src/protocol/scram.ts';
import { Writer } from '../../src/protocol/writer.ts';
import { startTestBroker } from '../support/broker.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { startIssuer } from '../support/issuer.ts';
import { batchOf, createTopic, produce, readValues, until } from '../support/records.ts';
import { passwordOf, saslOf, startSignInBroker } from '../support/sign-in.ts';
import { BY_PASSWORD, byScram, closed, isServed, say, shake, stillClock } from './sasl-support.ts';

const { ILLEGAL_SASL_STATE, SASL_AUTHENTICATION_FAILED, UNSUPPORTED_SASL_MECHANISM } = ErrorCode;
const ODD = { username: 'zoë=2C,x', password: 'pä=ß,\u00a0Ⅸ 🔑' };

test('kafkajs signs in by each mechanism, whatever the name and password, and renews its session', async (t) => {
  const clock = stillClock();
  const issuer = await startIssuer(t, clock.now);
  const broker = await startSignInBroker(t, { ...issuer.options, sessionLifetime: '1m' }, { clock });
  await broker.security.users.setPassword(ODD.username, ODD.password, true);
  await createTopic(broker.admin, 'silt');
  const oauthBearerProvider = async () => ({ value: await issuer.tokenFor(ODD.username) });
  for (const mechanism of [...BY_PASSWORD, 'OAUTHBEARER']) {
    const sasl = { mechanism: mechanism.toLowerCase(), ...ODD, oauthBearerProvider, extensions: { trace: '1' } };
    const settings = { brokers: [broker.address], logLevel: logLevel.NOTHING, retry: { retries: 0 } };
    const admin = new Kafka({ ...settings, sasl: sasl as SASLOptions, reauthenticationThreshold: 60_000 }).admin();
    t.teardown(() => admin.disconnect());
    await admin.connect();
    clock.nowMs += 61_000;
    t.deepEqual(await admin.listTopics(), ['silt'], mechanism);
  }
  t.notRegex(JSON.stringify(broker.logs), /Closed a connection/);
});

test('an unknown user is refused just as a wrong password is, and the log holds neither secret', async (t) => {
  const broker = await startSignInBroker(t);
  const attempts = BY_PASSWORD.flatMap((mechanism) =>
    ['admin', 'hunter3', 'ANONYMOUS'].map((username) => broker.connectAs({ mechanism, username, password: 'hunter2' })),
  );
  const message = 'Cannot sign in. Authentication failed: Invalid username or password';
  await Promise.all(attempts.map((attempt) => t.throwsAsync(attempt, { message })));
  t.is(broker.logs.filter(({ msg }) => msg.includes('wrong password for "admin"')).length, 3);
  t.notRegex(JSON.stringify(broker.logs), /hunter/);

  const saltOf = async (name: string) => {
    const wire = await broker.connect();
    await shake(wire, 'SCRAM-SHA-256');
    return Buffer.from(/,s=(.*),i=4096$/.exec((await say(wire, `n,,n=${name},r=abc`)).text)[1], 'base64').toString();
  };
  const [real, decoy, again, other] = await Promise.all(['admin', 'x', 'x', 'y'].map(saltOf));
  for (const salt of [real, decoy]) t.regex(salt, /^[a-z\d]{18,26}$/);
  t.deepEqual([again === decoy, other === decoy], [true, false]);
});

test('before sign-in, every request but three closes the connection', async (t) => {
  const broker = await startSignInBroker(t);
  const open = [api.ApiVersions, api.SaslHandshake, api.SaslAuthenticate].map(({ key }) => key);
  for (const { api: asked, versions } of handlers.filter((each) => !open.includes(each.api.key))) {
    const wire = await broker.connect();
    if (asked.key % 2) await shake(wire, 'PLAIN');
    await t.throwsAsync(wire.call(asked, versions[1], {}), { message: /closed|ECONNRESET/ }, asked.name);
  }
  t.is((await (await broker.connect()).call(api.ApiVersions, 0, {})).errorCode, 0);
});

test('SASL requests out of order are refused, and close a connection that has not signed in', async (t) => {
  const broker = await startSignInBroker(t);
  const [unknown, twice, early] = [await broker.connect(), await broker.connect(), await broker.connect()];
  t.deepEqual(await shake(unknown, 'OAUTHBEARER'), {
    errorCode: UNSUPPORTED_SASL_MECHANISM,
    mechanisms: [...BY_PASSWORD],
  });
  await shake(twice, 'PLAIN');
  t.is((await shake(twice, 'PLAIN')).errorCode, ILLEGAL_SASL_STATE);
  t.is((await say(early, `\0admin\0${passwordOf('admin')}`)).errorCode, ILLEGAL_SASL_STATE);
  await Promise.all([unknown, twice, early].map(closed));

  const plaintext = await startTestBroker(t);
  for (const wire of [broker.admin, await plaintext.connect()]) {
    t.deepEqual(await shake(wire, 'PLAIN'), { errorCode: ILLEGAL_SASL_STATE, mechanisms: [] });
    t.is((await say(wire, 'x')).errorCode, ILLEGAL_SASL_STATE);
    t.true(await isServed(wire));
  }
});

test('a malformed message, or a wish to act as another, is refused', async (t) => {
  const broker = await startSignInBroker(t);
  const password = passwordOf('admin');
  const codeOf = async (mechanism: string, message: string) => {
    const wire = await broker.connect();
    await shake(wire, mechanism);
    const { errorCode } = await say(wire, message);
    if (errorCode) await closed(wire);
    return errorCode;
  };
  const plain = [
    '',
    '\0',
    'admin',
    '\0admin\0',
    `admin\0${password}`,
    `\0admin\0${password}\0`,
    `x\0admin\0${password}`,
  ];
  const scram = ['', 'n,,n=admin', 'n,,n=,r=a', 'p=tls-unique,,n=admin,r=a', 'n,a=x,n=admin,r=a', 'n,,m=1,n=admin,r=a'];
  const codes = await Promise.all([
    ...plain.map((message) => codeOf('PLAIN', message)),
    ...[...scram, `n,,n=admin,r=${'a'.repeat(5000)}`].map((message) => codeOf('SCRAM-SHA-512', message)),
  ]);
  t.deepEqual(new Set(codes), new Set([SASL_AUTHENTICATION_FAILED]));
  t.is(await codeOf('PLAIN', `admin\0admin\0${password}`), 0);
  t.is(await codeOf('SCRAM-SHA-512', 'y,a=admin,n=admin,r=a,tokenauth=false'), 0);
});

test("SCRAM's last message needs this sign-in's nonce and header, and a password that still holds", async (t) => {
  const broker = await startSignInBroker(t);
  await broker.addUser('bo');
  async function codeOf(lastFor: (nonce: string) => string | Promise<string>) {
    const wire = await broker.connect();
    await shake(wire, 'SCRAM-SHA-256');
    const challenge = (await say(wire, 'n,,n=bo,r=own')).text;
    const [, nonce, salt] = /^r=(.*),s=(.*),i/.exec(challenge);
    const salting = { salt: Buffer.from(salt, 'base64'), iterations: 4096 };
    const { clientKey, storedKey } = keysOf(
      'SCRAM-SHA-256',
      await saltPassword('SCRAM-SHA-256', passwordOf('bo'), salting),
    );
    const last = await lastFor(nonce);
    const proof = mask('SCRAM-SHA-256', clientKey, storedKey, `n=bo,r=own,${challenge},${last}`);
    return (await say(wire, `${last},p=${proof.toString('base64')}`)).errorCode;
  }
  t.is(await codeOf((nonce) => `c=biws,r=own${nonce}`), 0, 'as librdkafka before 2.6.1');
  t.is(await codeOf(() => 'c=biws,r=own'), SASL_AUTHENTICATION_FAILED);
  t.is(await codeOf((nonce) => `c=eSws,r=${nonce}`), SASL_AUTHENTICATION_FAILED);
  t.is(
    await codeOf((nonce) => broker.addUser('bo', 'new').then(() => `c=biws,r=${nonce}`)),
    SASL_AUTHENTICATION_FAILED,
  );
});

test('after SaslHandshake version 0 the messages have no headers, and a failure just closes', async (t) => {
  const issuer = await startIssuer(t);
  const broker = await startSignInBroker(t, issuer.options);
  async function clusterAfter(sasl: Parameters<typeof converse>[0]) {
    const socket = connect(Number(broker.address.split(':')[1]), '127.0.0.1');
    t.teardown(() => void socket.destroy());
    const ended = once(socket, 'end').then(() => Promise.reject(new Error('closed')));
    ended.catch(() => {});
    async function trade(write: (writer: Writer) => void): Promise<Buffer> {
      const writer = new Writer();
      write(writer);
      socket.write(writer.toBuffer());
      const [frame] = await Promise.race([once(socket, 'data'), ended]);
      t.is(frame.readInt32BE(), frame.length - 4);
      return frame.subarray(4);
    }
    const header = { version: 0, correlationId: 1, clientId: null };
    await trade((writer) => writeRequest(writer, api.SaslHandshake, header, sasl));
    await converse(sasl, async (text) => String(await trade((writer) => writer.bytes(Buffer.from(text)))));
    return String(await trade((writer) => writeRequest(writer, api.Metadata, header, { topics: [] })));
  }
  for (const mechanism of BY_PASSWORD) {
    t.regex(await clusterAfter({ ...saslOf('admin'), mechanism }), /127\.0\.0\.1/);
    await t.throwsAsync(clusterAfter({ ...saslOf('admin', 'wrong'), mechanism }), { message: 'closed' });
  }
  t.regex(await clusterAfter({ mechanism: 'OAUTHBEARER', token: await issuer.tokenFor('bo') }), /127\.0\.0\.1/);
  await t.throwsAsync(clusterAfter({ mechanism: 'OAUTHBEARER', token: 'wrong' }), { message: 'closed' });
  t.notRegex(JSON.stringify(broker.logs), /Closed a connection/);
});

test('a session is renewed only by the same user and mechanism, even after it has run out', async (t) => {
  const clock = stillClock();
  const broker = await startSignInBroker(t, { sessionLifetime: '1m' }, { clock });
  await broker.addUser('bo');
  const [renewed, lapsed, otherUser, otherWay] = await Promise.all([1, 2, 3, 4].map(() => broker.connectAs('bo')));
  await t.throwsAsync(signIn(otherUser, saslOf('admin')), { message: /cannot change its user/ });
  await t.throwsAsync(signIn(otherWay, byScram('bo')), { message: /cannot change its mechanism/ });
  await Promise.all([otherUser, otherWay].map(closed));
  clock.nowMs += 59_999;
  t.true(await isServed(lapsed));
  clock.nowMs += 1;
  t.false(await isServed(lapsed));
  t.is(await signIn(renewed, saslOf('bo')), 60_000);
  t.true(await isServed(renewed));
});

test("the lifetime of a session shows under Kafka's name", async (t) => {
  const { admin } = await startSignInBroker(t, { sessionLifetime: '1m' });
  const { brokers } = await admin.call(api.Metadata, 12, { topics: [] });
  const broker = { resourceType: 4, resourceName: `${brokers[0].nodeId}` };
  const resources = [{ ...broker, configurationKeys: ['connections.max.reauth.ms'] }];
  const { results } = await admin.call(api.DescribeConfigs, 4, { resources });
  t.like(results[0].configs, [{ value: '60000', readOnly: true }]);
});

test('pipelined records survive a renewal, and none is taken once the session has run out', async (t) => {
  const clock = stillClock();
  const broker = await startSignInBroker(t, { sessionLifetime: '1m' }, { clock });
  const wire = broker.admin;
  await createTopic(wire, 'silt');
  const send = (values: string) => [...values].map((value) => produce(wire, 'silt', 0, batchOf([value])));
  clock.nowMs += 50_000;
  await Promise.all([
    ...send('abc'),
    shake(wire, 'PLAIN'),
    say(wire, `\0admin\0${passwordOf('admin')}`),
    ...send('def'),
  ]);
  clock.nowMs += 50_000;
  await Promise.all(send('g'));
  clock.nowMs += 10_000;
  // Beginning a renewal buys no time.
  await shake(wire, 'PLAIN');
  t.deepEqual(new Set((await Promise.allSettled(send('xyz'))).map(({ status }) => status)), new Set(['rejected']));
  t.deepEqual(await readValues(await broker.connectAs('admin'), 'silt'), [...'abcdefg']);
});

test('a Fetch waits no longer than its session lasts', async (t) => {
  const clock = new FakeClock();
  const broker = await startSignInBroker(t, { sessionLifetime: '1m' }, { clock });
  await createTopic(broker.admin, 'silt');
  const topics = [{ topic: 'silt', partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1000 }] }];
  const after = clock.after.bind(clock);
  const waits: number[] = [];
  clock.after = (delayMs, action) => (waits.push(delayMs), after(delayMs, action));
  const fetching = broker.admin.call(api.Fetch, 12, { maxWaitMs: 86_400_000, minBytes: 1, topics });
  await until(() => waits.some((delayMs) => delayMs >= 60_000));
  clock.advance(60_000);
  await produce(await broker.connectAs('admin'), 'silt', 0, batchOf(['too late']));
  t.is((await fetching).responses[0].partitions[0].records?.length, 0);
});

test('the client of the commands gives up at once on a wrong password', async (t) => {
  const broker = await startSignInBroker(t);
  await createTopic(broker.admin, 'silt', 2);
  const partitionsFor = (sasl: ReturnType<typeof byScram>) => {
    const client = new TopicClient(broker.address, 'silt', 60_000, { sasl });
    return client.retry(async () => client.partitions).finally(() => client.close());
  };
  t.deepEqual(await partitionsFor(byScram('admin')), [0, 1]);
  t.like(await t.throwsAsync(partitionsFor(byScram('admin', 'wrong')), { message: /^Cannot sign in/ }), {
    kind: 'usage',
  });
});
