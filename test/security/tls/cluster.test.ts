import { once } from 'node:events';
import { rm, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'ava';
import kafkajs from 'kafkajs';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { parseAddress } from '../../../src/system/address.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { issue, testAuthority, type Issued } from '../../support/certificates.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { batchOf, createTopic, until } from '../../support/records.ts';
import { watchedNetwork } from './support.ts';

const OUTSIDE = 'outside=plaintext://127.0.0.1:0';

async function filesOf(folder: string, name: string, { cert, key }: Issued) {
  const path = join(folder, name);
  await writeFile(path, cert + key);
  return { tlsCert: path, tlsKey: path };
}

test("gateways that require certificates commit a transaction together, and report each other's ends", async (t) => {
  const folder = await temporaryFolder(t);
  const { files, caFile, client, authority } = await testAuthority(folder);
  const { network, seen } = watchedNetwork();
  const shared = {
    protocol: 'ssl' as const,
    ...files,
    tlsClientCa: caFile,
    defaultPartitions: 8,
    listen: 'ssl://127.0.0.1:0',
  };
  const cluster = await startTestCluster(t, 1, shared, { network });
  await seen.services.security.users.setAdministrator('CN=al', true);
  await cluster.add(await filesOf(folder, 'second', issue('second', { issuer: authority })));
  await cluster.settled();
  const [first] = cluster.gateways;
  const kafka = new kafkajs.Kafka({
    ...{ brokers: [first.listeners.ssl], ssl: client('al'), logLevel: 0 },
    ...{ connectionTimeout: 60_000, retry: { initialRetryTime: 20, retries: 20 } },
  });
  const [producer, admin] = [kafka.producer({ transactionalId: 'x' }), kafka.admin()];
  t.teardown(async () => void (await Promise.all([producer.disconnect(), admin.disconnect()])));
  await Promise.all([producer.connect(), admin.connect()]);
  await admin.createTopics({ topics: [{ topic: 'silt', numPartitions: 8 }] });
  const transaction = await producer.transaction();
  await transaction.send({
    topic: 'silt',
    messages: Array.from({ length: 8 }, (_, partition) => ({ partition, value: 'a' })),
  });
  await transaction.commit();
  const { topics } = await admin.fetchTopicMetadata({ topics: ['silt'] });
  t.is(new Set(topics[0].partitions.map(({ leader }) => leader)).size, 2);
  await until(async () => (await admin.fetchTopicOffsets('silt')).every(({ high }) => high === '2'));

  const [reply] = await once(get(`${first.adminUrl}/topics/silt/segments`, client('al')), 'response');
  const listed = await text(reply);
  t.is(
    new Set(
      listed
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).partition),
    ).size,
    8,
    listed,
  );
});

test('a gateway whose certificate the others would refuse does not start', async (t) => {
  const folder = await temporaryFolder(t);
  const { files, caFile, authority: issuer } = await testAuthority(folder);
  const { add } = await startTestCluster(t, 1, { protocol: 'ssl', ...files, tlsClientCa: caFile });
  const stranger = issue('other authority', { isAuthority: true });
  const cases: [Issued, RegExp][] = [
    [issue('a', { issuer, dnsName: 'elsewhere.example' }), /would not trust --tls-cert at 127.0.0.1 .*altnames/],
    [issue('b', { issuer: stranger }), /would not trust .*--tls-peer-ca/],
    [issue('c', { issuer, isForServersOnly: true }), /as a client.*INVALID_PURPOSE/],
  ];
  for (const [issued, message] of cases) await t.throwsAsync(add(await filesOf(folder, 'own', issued)), { message });
});

test('a gateway trusts only the peers that --tls-peer-ca or its own issuer vouches for', async (t) => {
  const folder = await temporaryFolder(t);
  const [a, b] = [issue('a'), issue('b')];
  const tlsPeerCa = join(folder, 'peers');
  await writeFile(tlsPeerCa, a.cert + b.cert);
  const { network, seen } = watchedNetwork();
  const cluster = await startTestCluster(t, 1, { protocol: 'ssl', ...(await filesOf(folder, 'a', a)) }, { network });
  const wary = seen.services.security.certificates;
  const other = await cluster.add({ ...(await filesOf(folder, 'b', b)), tlsPeerCa });
  const trusting = seen.services.security.certificates;
  await t.throwsAsync(other.connect('x', { tls: { secureContext: wary.peerContext } }), { message: /self-signed/ });
  await t.notThrowsAsync(cluster.gateways[0].connect('x', { tls: { secureContext: trusting.peerContext } }));
});

test('clients hear only of the gateways that have their listener, at its addresses', async (t) => {
  const cluster = await startTestCluster(t, 2, { listen: OUTSIDE });
  const lacking = await cluster.add({ listen: [] });
  await cluster.settled();
  const [first, second] = cluster.gateways;
  await createTopic(first.wire, 'silt', 256);
  const wire = await first.connect('x', {}, 'outside');
  const outside = [first, second].map(({ listeners }) => parseAddress(listeners.outside));
  const ask = (version: number, by = wire) => by.call(api.Metadata, version, { topics: [{ name: 'silt' }] });
  const inside = await ask(12, first.wire);
  const ledBy = (id: number) => inside.topics[0].partitions.findIndex(({ leaderId }) => leaderId === id);
  t.deepEqual([inside.brokers.length, (await ask(12)).brokers.length], [3, 2]);
  t.like((await ask(12)).brokers, outside);
  t.like((await wire.call(api.DescribeCluster, 1, {})).brokers, outside);
  for (const [version, errorCode] of [
    [5, ErrorCode.LEADER_NOT_AVAILABLE],
    [6, ErrorCode.LISTENER_NOT_FOUND],
  ]) {
    const { partitions } = (await ask(version)).topics[0];
    t.like(partitions[ledBy(lacking.nodeId)], { errorCode, leaderId: -1, offlineReplicas: [lacking.nodeId] });
  }

  const coordinatorKeys = Array.from({ length: 200 }, (_, key) => `${key}`);
  const { coordinators } = await wire.call(api.FindCoordinator, 4, { coordinatorKeys });
  t.deepEqual(
    new Set(coordinators.map(({ errorCode, port }) => errorCode || port)),
    new Set([ErrorCode.COORDINATOR_NOT_AVAILABLE, ...outside.map(({ port }) => port)]),
  );
  const far = [second, lacking].map(({ nodeId }) => ledBy(nodeId));
  const partitionData = far.map((index) => ({ index, records: batchOf(['a']) }));
  const produced = await wire.call(api.Produce, 11, {
    acks: -1,
    timeoutMs: 60_000,
    topicData: [{ name: 'silt', partitionData }],
  });
  const partitions = far.map((partition) => ({ partition }));
  const fetched = await wire.call(api.Fetch, 16, { topics: [{ topicId: inside.topics[0].topicId, partitions }] });
  for (const { nodeEndpoints } of [produced, fetched]) {
    t.deepEqual(
      nodeEndpoints.map(({ port }) => port),
      [outside[1].port],
    );
  }
});

test('a gateway that joins again keeps its ports, and its certificate although the files are gone', async (t) => {
  const { files, client } = await testAuthority(await temporaryFolder(t));
  const { gateways } = await startTestCluster(t, 1, { ...files, lease: '1s', listen: 'ssl://127.0.0.1:0' });
  const [gateway] = gateways;
  const { epoch, listeners } = await gateway.row();
  await rm(files.tlsKey);
  await gateway.fence();
  await until(async () => (await gateway.row())?.epoch > epoch);
  t.like(await gateway.row(), { listeners });
  await t.notThrowsAsync(gateway.connect('x', { tls: client() }, 'ssl'));
});

test('a gateway may not differ from those that run in sign-in or in a protocol, but may follow silent ones', async (t) => {
  const { files, caFile } = await testAuthority(await temporaryFolder(t));
  const { add, catalog, gateways } = await startTestCluster(t, 1, { lease: '1s' });
  const signIn = { listen: 'sasl_plaintext://127.0.0.1:0' };
  await t.throwsAsync(add(signIn), { message: /Gateway 1 at .* has sign-in off, and this one has it on/ });
  await t.throwsAsync(add({ protocol: 'ssl', ...files, tlsPeerCa: caFile }), {
    message: /has plaintext on its listener "main"/,
  });
  await gateways[0].stop();
  await catalog.joinCluster({ host: 'crashed', port: 1 });
  await add(signIn);
  await t.throwsAsync(catalog.joinCluster({ host: 'late', port: 1 }), { message: /has sign-in on/ });
});
