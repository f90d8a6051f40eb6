import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import test, { type ExecutionContext } from 'ava';
import { TOKEN_FILE } from '../../src/admin/local-token.ts';
import { allowCleartext } from '../../src/cli/sign-in/credentials.ts';
import { connectionSettings } from '../../src/cli/sign-in/kafka-client.ts';
import { readSecret } from '../../src/cli/sign-in/secret-input.ts';
import { Connection } from '../../src/client/connection.ts';
import { TopicClient } from '../../src/client/topic-client.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { ask, tokenFileIn } from '../admin/http.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { issue, testAuthority } from '../support/certificates.ts';
import { batchOf, createTopic, produce } from '../support/records.ts';
import { basicOf, saslOf, startSignInBroker } from '../support/sign-in.ts';
import { fails, spawnVarve, varveHere } from './run.ts';

/** `common` follows each line, whose words are parted by spaces. */
function commands(t: ExecutionContext, common: string, variables: Record<string, string> = {}) {
  const run = (line: string) => varveHere(`${line} ${common}`.trim().split(' '), variables);
  return {
    async ok(line: string) {
      const { code, stdout, stderr } = await run(line);
      t.is(code, 0, stderr);
      return stdout;
    },
    no: (line: string, message: RegExp) => fails(t, run(line), message),
  };
}

async function fileWith(t: ExecutionContext, content: string) {
  const path = join(await temporaryFolder(t), 'file');
  await writeFile(path, content);
  return path;
}

test.serial('the first administrator takes one command, whatever names the certificate has', async (t) => {
  const { cert, key } = issue('broker', { dnsName: 'kafka.example' });
  const pem = await fileWith(t, cert + key);
  const { dataDir, adminUrl } = await startTestBroker(t, { protocol: 'sasl_ssl', tlsCert: pem, tlsKey: pem });
  const command = spawnVarve(t, ['users', 'add', 'root', '--administrator', '--password-stdin'], {
    VARVE_DATA_DIR: dataDir,
  });
  command.child.stdin.end('open sesame\r\n');
  t.deepEqual(await command.finished, {
    code: 0,
    stdout: `Added root as an administrator at ${adminUrl}.\n`,
    stderr: '',
  });
  const trust = { ca: cert, servername: 'kafka.example' };
  t.is((await ask(`${adminUrl}/users`, { ...trust, as: basicOf('root', 'open sesame') })).status, 200);
});

test.serial('users are added, listed, changed and removed, also before sign-in is on', async (t) => {
  const { adminUrl } = await startTestBroker(t);
  const { ok, no } = commands(t, `--admin ${adminUrl}`);
  const password = `--password-file ${await fileWith(t, 'secret\n')}`;
  t.is(await ok('users list'), '');
  await ok(`users add .. ${password}`);
  await ok(`users passwd .. ${password}`);
  t.regex(await ok('users grant CN=ops/1'), /no password/);
  t.deepEqual((await ok('users list')).split('\n'), [
    'NAME      ADMINISTRATOR  PASSWORD',
    '..        no             SCRAM-SHA-256, SCRAM-SHA-512',
    'CN=ops/1  yes            none',
    '',
  ]);
  await no(`users add .. ${password}`, /exists.*varve users passwd/);
  await no(`users add ANONYMOUS ${password}`, /No user may be called/);
  await no('users add bob', /--password-stdin or --password-file/);
  await no('users add bob --password-file absent', /Cannot read the file of --password-file \(ENOENT\)/);
  for (const line of [`passwd bob ${password}`, 'remove bob', 'revoke bob'])
    await no(`users ${line}`, /varve users list/);
  t.like(JSON.parse(await ok('users revoke CN=ops/1 --json')), { name: 'CN=ops/1', isAdministrator: false });
  await ok('users remove ..');
  t.is(await ok('users list --json'), '');
});

test.serial('the local token and a new password go only to the broker that wrote the token', async (t) => {
  const broker = await startSignInBroker(t);
  const seen: object[] = [];
  const other = createServer(({ url, headers: { authorization } }, response) => {
    seen.push({ url, authorization });
    response.end('{"users":[]}');
  });
  t.teardown(() => other.close());
  await once(other.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(other.address() as AddressInfo).port}`;
  const { ok } = commands(t, `--data-dir ${broker.dataDir}`);
  t.regex(await ok(`users list --admin ${broker.adminUrl}`), /admin +yes/);
  await ok(`users list --admin ${url}`);

  const left = await temporaryFolder(t);
  const { no } = commands(t, `--data-dir ${left}`);
  await writeFile(join(left, TOKEN_FILE), JSON.stringify({ ...(await tokenFileIn(broker.dataDir)), url }));
  await no(`users add root --password-file ${await fileWith(t, 'secret')}`, /something else has that port/);
  t.deepEqual(
    seen,
    ['/users', '/ready'].map((url) => ({ url, authorization: undefined })),
  );

  await mkdir(join(left, 'gateway-a-1'));
  await writeFile(join(left, 'gateway-a-1', TOKEN_FILE), JSON.stringify(await tokenFileIn(broker.dataDir)));
  await no('users list', /Several gateways.*--admin/);
  t.regex(await commands(t, `--data-dir ${left}`).ok(`users list --admin ${broker.adminUrl}`), /admin +yes/);
});

test.serial('a command that lacks TLS or sign-in is told which flag to add, on both ports', async (t) => {
  const { files, caFile, client } = await testAuthority(await temporaryFolder(t));
  const listen = ['certs=ssl://127.0.0.1:0', 'clear=sasl_plaintext://127.0.0.1:0'];
  const broker = await startTestBroker(t, { ...files, protocol: 'sasl_ssl', tlsClientCa: caFile, listen });
  for (const name of ['root', 'CN=ops']) await broker.setPassword(name, 'secret', true);
  await broker.setPassword('guest', 'secret');
  const wire = await Connection.open(broker.listeners.clear, 'test', undefined, { sasl: saslOf('root', 'secret') });
  t.teardown(() => wire.close());
  await createTopic(wire, 'lake');
  await produce(wire, 'lake', 0, batchOf(['silt']));
  const { cert, key } = client('ops');
  const certified = `--tls-ca ${caFile} --client-cert ${await fileWith(t, cert)} --client-key ${await fileWith(t, key)}`;
  const [right, wrong] = [await fileWith(t, 'secret'), await fileWith(t, 'wrong')].map(
    (path) => `--user-password-file ${path}`,
  );

  for (const line of [
    `replay lake --broker ${broker.address}`,
    `segments lake --admin ${new URL(broker.adminUrl).host}`,
  ]) {
    const { ok, no } = commands(t, '');
    await no(line, /[Aa]dd --tls/);
    await no(`${line} --tls`, /Add --tls-ca FILE/);
    await no(`${line} --tls-ca ${caFile}`, /Add --user NAME/);
    await no(`${line} --tls-ca ${caFile} --user root`, /Set VARVE_PASSWORD/);
    await no(`${line} --tls-ca ${caFile} --user root ${wrong}`, /not accepted|Cannot sign in/);
    await no(`${line} --tls-ca ${caFile} --user guest ${right}`, /Describe/);
    t.regex(await ok(`${line} --tls-ca ${caFile} --user root ${right}`), /silt|tail/);
    await commands(t, '', { VARVE_USER: 'root', VARVE_PASSWORD: 'secret', VARVE_TLS_CA: caFile }).ok(line);
  }
  const { ok, no } = commands(t, '');
  await no(`replay lake --broker ${broker.listeners.certs} --tls-ca ${caFile}`, /Add --client-cert/);
  await no(`replay lake --broker ${broker.listeners.clear} --tls`, /does not speak TLS/);
  const writing = `produce pond ${await fileWith(t, 'clay')} --broker ${broker.address} --tls-ca ${caFile}`;
  await no(writing, /Add --user NAME/);
  await no(`${writing} --user guest ${right}`, /Write/);
  await ok(`${writing} --user root ${right}`);
  t.is(await ok(`replay pond --broker ${broker.listeners.certs} ${certified}`), 'clay\n');
  t.is(await ok(`replay lake --broker ${broker.listeners.certs} ${certified}`), 'silt\n');
  t.is(await ok(`replay lake --broker ${broker.listeners.clear} --user root ${right} --mechanism PLAIN`), 'silt\n');
  t.regex(await ok(`users list --admin ${broker.adminUrl} ${certified}`), /guest/);
  const tokenFile = await fileWith(t, (await tokenFileIn(broker.dataDir)).token);
  await ok(`offload --admin ${broker.adminUrl} --tls-ca ${caFile} --token-file ${tokenFile}`);
});

test('no secret goes to another machine without TLS, unless that is asked for', (t) => {
  t.throws(() => allowCleartext('kafka.example', {}), { message: /--allow-cleartext/ });
  t.notThrows(() => [allowCleartext('kafka.example', { allowCleartext: true }), allowCleartext('::1', {})]);
});

test('nor does a replay send one to another gateway that the first has named', async (t) => {
  const flags = { broker: '', user: 'root', userPasswordFile: await fileWith(t, 'secret'), mechanism: 'plain' };
  const brokers = ['127.0.0.1', 'kafka.example'].map((host, nodeId) => ({ nodeId, host, port: 9092 }));
  const call = async () => ({ brokers, topics: [{ errorCode: 0, partitions: [{ partitionIndex: 0, leaderId: 1 }] }] });
  async function visit(more: object) {
    const opened: string[] = [];
    const open = (address: string) => (opened.push(address), { call: call as Connection['call'], close() {} });
    const settings = { ...(await connectionSettings({ ...flags, ...more })), open };
    const client = new TopicClient('127.0.0.1:9092', 'lake', 1000, settings);
    await client.retry(() => client.call(client.leaderOf(0), Metadata, 4, {}));
    return opened;
  }
  await t.throwsAsync(visit({}), { message: /to kafka.example unencrypted/ });
  for (const more of [{ allowCleartext: true }, { tls: true }, { mechanism: 'scram-sha-256' }]) {
    t.deepEqual(await visit(more), ['127.0.0.1:9092', 'kafka.example:9092']);
  }
});

test('a secret is read as editors and shells save it', async (t) => {
  const read = (bytes: string | Buffer) => readSecret(Readable.from([Buffer.from(bytes)]), 'It');
  for (const text of [' pä ss ', ' pä ss \n', '\ufeff pä ss \r\n', ' pä ss \r', ' pä ss \n \n'])
    t.is(await read(text), ' pä ss ');
  const refused = [
    ['\n', /empty/],
    ['user\npass\n', /more than one line/],
    [Buffer.from('pä', 'latin1'), /UTF-8/],
    [Buffer.from('\ufeffpass', 'utf16le'), /UTF-8/],
    [Buffer.from('pass', 'utf16le'), /UTF-8/],
    ['x'.repeat(70_000), /longer than/],
  ] as const;
  for (const [bytes, message] of refused) await t.throwsAsync(read(bytes), { message });
});
