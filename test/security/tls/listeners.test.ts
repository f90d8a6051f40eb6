import { randomBytes, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import type { TLSSocket } from 'node:tls';
import test from 'ava';
import kafkajs from 'kafkajs';
import { TopicClient } from '../../../src/client/topic-client.ts';
import { HANDSHAKE_MS } from '../../../src/gateway/listener.ts';
import { resolveOptions, resolveSources, type BrokerOptionsInput } from '../../../src/options.ts';
import { listenerWarnings, signInIsOn } from '../../../src/options/listeners.ts';
import { environmentSource } from '../../../src/options/sources.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { certifiedPrincipal } from '../../../src/security/tls/subject.ts';
import { parseAddress } from '../../../src/system/address.ts';
import { der, issue, type Subject } from '../../support/certificates.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { batchOf, createTopic, produce, readValues, until } from '../../support/records.ts';
import { startTlsBroker, SUBJECTS } from './support.ts';

const FILES = { tlsCert: 'a.crt', tlsKey: 'a.key' };

test('listeners are spelt the same in a flag, a variable and a config file', (t) => {
  const texts = [
    'Out=SASL_SSL://[::]:9093?advertise=kafka.example.com:443&client-certs=none',
    'plaintext://localhost:0',
  ];
  const options = resolveOptions({ ...FILES, listen: texts });
  t.like(options.listen, [
    { name: 'out', protocol: 'sasl_ssl', host: '::', port: 9093, advertise: { host: 'kafka.example.com', port: 443 } },
    { name: 'plaintext', protocol: 'plaintext', host: 'localhost', port: 0 },
  ]);
  for (const between of [',', ' ', ',\r\n']) {
    const variables = environmentSource({ VARVE_LISTEN: texts.join(between) });
    t.deepEqual(resolveSources([{ values: FILES, nameOf: String }, variables]), options);
  }
  t.deepEqual(resolveOptions(options), options);
});

test('listeners that cannot work, or would be open by mistake, are refused', (t) => {
  const cases: [BrokerOptionsInput, RegExp][] = [
    [{ listen: 'tls://a:1' }, /^listen must be/],
    [{ listen: 'ssl://a' }, /^listen must be/],
    [{ listen: 'ssl://a:1?client-cert=required' }, /^listen must be/],
    [{ listen: 'ssl://a:1?client-certs=required&client-certs=none' }, /^listen must be/],
    [{ listen: 'main=plaintext://localhost:1' }, /Two listeners are named "main"/],
    [{ listen: 'plaintext://127.0.0.1:9092' }, /port of another/],
    [{ listen: 'ssl://192.0.2.1:1', ...FILES }, /--allow-anonymous/],
    [{ listen: 'sasl_plaintext://0.0.0.0:1' }, /\?advertise=/],
    [{ protocol: 'sasl_ssl' }, /Add --tls-cert/],
    [{ tlsCert: 'a.crt' }, /both --tls-cert and --tls-key/],
    [{ clientCerts: 'required' }, /need ssl or sasl_ssl/],
    [{ protocol: 'ssl', clientCerts: 'optional', ...FILES }, /Add --tls-client-ca/],
    [{ protocol: 'sasl_ssl', tlsClientCa: 'ca.crt', ...FILES }, /No listener asks/],
  ];
  for (const [options, message] of cases) t.throws(() => resolveOptions(options), { message });
});

test('SASL or client certificates on any listener turn sign-in on, and SASL in the open is warned of', (t) => {
  t.false(signInIsOn(resolveOptions({ protocol: 'ssl', ...FILES })));
  t.true(signInIsOn(resolveOptions({ host: '192.0.2.1', protocol: 'ssl', tlsClientCa: 'ca.crt', ...FILES })));
  const open = resolveOptions({ listen: 'sasl_plaintext://192.0.2.1:1' });
  t.true(signInIsOn(open));
  t.regex(listenerWarnings(open).join(), /unencrypted/);
  t.deepEqual(listenerWarnings(resolveOptions({ protocol: 'sasl_plaintext' })), []);
});

test('each reply gives the address of the listener that the client came by', async (t) => {
  const broker = await startTlsBroker(t, { listen: 'inside=plaintext://127.0.0.1:0' });
  for (const [name, shown, tls] of [
    ['main', 'SSL', broker.client()],
    ['inside', 'INSIDE'],
  ] as const) {
    const wire = await broker.connect('x', { tls }, name);
    const own = parseAddress(broker.listeners[name]);
    t.like((await wire.call(api.Metadata, 12, { topics: [] })).brokers, [own]);
    t.like((await wire.call(api.DescribeCluster, 1, {})).brokers, [own]);
    t.like(await wire.call(api.FindCoordinator, 3, { key: 'g' }), own);
    const resources = [{ resourceType: 4, resourceName: '1', configurationKeys: ['advertised.listeners'] }];
    const { results } = await wire.call(api.DescribeConfigs, 4, { resources });
    t.is(results[0].configs[0].value, `${shown}://${broker.listeners[name]}`);
  }
  const client = new TopicClient(broker.address, 'absent', 60_000, { tls: broker.client() });
  t.teardown(() => client.close());
  await t.throwsAsync(
    client.retry(async () => {}),
    { message: /no topic "absent"/ },
  );
});

test('kafkajs produces and consumes in a group with a client certificate, and a stranger may not', async (t) => {
  const broker = await startTlsBroker(t, { clientCerts: 'optional' });
  await broker.seen.services.security.users.setAdministrator('CN=al', true);
  const kafka = (subject?: string) =>
    new kafkajs.Kafka({
      brokers: [broker.address],
      ssl: broker.client(subject),
      logLevel: 0,
      connectionTimeout: 60_000,
    });
  const [producer, consumer] = [kafka('al').producer(), kafka('al').consumer({ groupId: 'g', maxWaitTimeInMs: 50 })];
  const strangers = [kafka('bo').producer(), kafka().producer()];
  for (const client of [producer, consumer, ...strangers]) {
    t.teardown(() => client.disconnect());
    await client.connect();
  }
  const messages = [{ value: randomBytes(400_000).toString('hex') }];
  await producer.send({ topic: 'silt', messages });
  await consumer.subscribe({ topic: 'silt', fromBeginning: true });
  const value = await new Promise((resolve) =>
    consumer.run({ eachMessage: async ({ message }) => resolve(`${message.value}`) }),
  );
  t.true(value === messages[0].value);
  for (const stranger of strangers) {
    await t.throwsAsync(stranger.send({ topic: 'silt', messages }), { message: /Not authorized/ });
  }
});

test('requests of all sizes that have to wait behind others arrive whole, also just before a close', async (t) => {
  const broker = await startTlsBroker(t);
  const [wire, reader] = await Promise.all([0, 1].map(() => broker.connect('x', { tls: broker.client() })));
  await createTopic(wire, 'silt');
  const values = Array.from({ length: 120 }, (_, at) =>
    randomBytes(1 + ((at * at * 7919) % 3 ** (at % 12))).toString('hex'),
  );
  const replies = values
    .slice(0, 60)
    .flatMap((value) => [produce(wire, 'silt', 0, batchOf([value])), wire.call(api.Metadata, 4, { topics: null })]);
  await Promise.all(replies);
  t.true((await readValues(reader, 'silt')).join() === values.slice(0, 60).join());

  // The second request waits for the first, which waits for records, and the end of the stream follows at once.
  const partitions = [{ partition: 0, fetchOffset: 60, partitionMaxBytes: 1 }];
  wire.socket.cork();
  wire.call(api.Fetch, 4, { maxWaitMs: 50, minBytes: 1, topics: [{ topic: 'silt', partitions }] }).catch(() => {});
  for (const value of [...values.slice(60), 'last']) {
    const topicData = [{ name: 'silt', partitionData: [{ index: 0, records: batchOf([value.slice(0, 800)]) }] }];
    wire.send(api.Produce, 7, { acks: 0, topicData });
  }
  wire.socket.end();
  await until(async () => (await readValues(reader, 'silt', 0, 60)).length === 61);
});

test('a certificate is required, optional or not asked for, by listener', async (t) => {
  const listen = [
    'may=ssl://127.0.0.1:0?client-certs=optional',
    'no=ssl://127.0.0.1:0?client-certs=none',
    'sasl_ssl://127.0.0.1:0?client-certs=required',
  ];
  const { whoIs, client, logged } = await startTlsBroker(t, { clientCerts: 'required', listen });
  const forged = client('al', { issuer: issue('Test authority', { isAuthority: true }) });
  const clients = [client('al'), client(), forged, client('al', { validDays: [-2, -1] })];
  const at = (listener: string) => Promise.all(clients.map((tls) => whoIs(tls, listener)));
  t.deepEqual(await at('main'), ['User:CN=al', 'refused', 'refused', 'refused']);
  t.deepEqual(await at('may'), ['User:CN=al', 'User:ANONYMOUS', 'refused', 'refused']);
  t.deepEqual(await at('no'), Array(4).fill('User:ANONYMOUS'));
  t.deepEqual(await at('sasl_ssl'), [undefined, 'refused', 'refused', 'refused']);
  t.is(await whoIs({ ...client('al'), maxVersion: 'TLSv1.2' }), 'User:CN=al');
  t.true(logged(/CERT_HAS_EXPIRED/) > 0 && logged(/has no certificate/) > 0);
});

test('an intermediate authority can be trusted without its siblings, and no session is resumed', async (t) => {
  const broker = await startTlsBroker(t, { clientCerts: 'required' });
  const [ours, theirs] = ['ours', 'theirs'].map((name) => issue(name, { issuer: broker.authority, isAuthority: true }));
  await writeFile(broker.caFile, ours.cert);
  await broker.reload();
  t.is(await broker.whoIs(broker.client('al', { issuer: theirs })), 'refused');
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3'] as const) {
    const tls = { ...broker.client('al', { issuer: ours }), maxVersion };
    const { socket } = await broker
      .connect('x', { tls })
      .then(async (wire) => (await wire.call(api.ApiVersions, 0, {}), wire));
    const session = (socket as TLSSocket).getSession();
    t.is(await broker.whoIs({ ...tls, session }), 'User:CN=al');
    t.is(await broker.whoIs({ ...broker.client(), maxVersion, session }), 'refused');
  }
});

test('a subject is spelt as in Kafka, and none passes for another', async (t) => {
  const name = (subject: string | Subject, by: 'subject' | 'cn') =>
    certifiedPrincipal(new X509Certificate(issue(subject).cert).raw, by);
  for (const [subject, spelling] of SUBJECTS) t.is(name(subject, 'subject'), `User:${spelling}`);
  // Java 17 garbles these two types, so that different names come out the same.
  for (const CN of [der(20, Buffer.from('Åse', 'latin1')), der(30, Buffer.from('Åse', 'utf16le').swap16())]) {
    t.is(name([{ CN }], 'subject'), 'User:CN=Åse');
  }
  t.throws(() => name([], 'subject'), { message: /empty subject/ });
  t.throws(() => name([{ CN: der(19, Buffer.of(0xff)) }], 'subject'));
  for (const subject of ['ANONYMOUS', '*', 'al\0', [{ O: 'al' }], [{ CN: 'al' }, { CN: 'bo' }]]) {
    t.throws(() => name(subject, 'cn'), { message: /common name/ });
  }
  const { whoIs, client } = await startTlsBroker(t, { clientCerts: 'optional', tlsPrincipal: 'cn' });
  t.is(await whoIs(client([{ O: 'Lake' }, { CN: 'Lee, Al' }])), 'User:Lee, Al');
  t.is(await whoIs(client('ANONYMOUS')), 'refused');
});

test('the wrong protocol for a port is named in the log, once for many', async (t) => {
  const clock = new FakeClock();
  const { whoIs, client, logged } = await startTlsBroker(t, { listen: 'plaintext://127.0.0.1:0' }, { clock });
  const old = { ...client(), minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' };
  for (let round = 0; round < 3; round++) {
    t.deepEqual(
      [await whoIs(undefined), await whoIs(client(), 'plaintext'), await whoIs(old)],
      Array(3).fill('refused'),
    );
  }
  t.deepEqual([/plaintext to a TLS port/, /TLS on a plaintext port/, /TLS 1.2 or later/].map(logged), [1, 1, 1]);
});

test('a handshake that stalls is cut off, and does not hold up a stop', async (t) => {
  const clock = new FakeClock();
  const broker = await startTlsBroker(t, {}, { clock });
  async function stall() {
    const socket = connect(parseAddress(broker.address) as { port: number }).on('error', () => {});
    await once(socket.resume(), 'connect');
    socket.write(Buffer.of(0x16, 3, 1));
    // The broker accepts in order.
    const wire = await broker.connect('x', { tls: broker.client() });
    await wire.call(api.ApiVersions, 0, {});
    return { wire, closed: new Promise((resolve) => socket.on('close', resolve)) };
  }
  const first = await stall();
  clock.advance(HANDSHAKE_MS);
  await first.closed;
  t.is(broker.logged(/did not finish the TLS handshake/), 1);
  t.like(await first.wire.call(api.ApiVersions, 0, {}), { errorCode: 0 });
  const second = await stall();
  await Promise.all([broker.stop(), second.closed]);
});
