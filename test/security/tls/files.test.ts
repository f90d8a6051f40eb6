import { mkdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import test, { type ExecutionContext } from 'ava';
import { pino } from 'pino';
import { Connection } from '../../../src/client/connection.ts';
import { ApiVersions } from '../../../src/protocol/generated/messages.ts';
import { Certificates, LOOK_MS, type TlsFiles } from '../../../src/security/tls/certificates.ts';
import { spawnVarve } from '../../cli/run.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { issue, testAuthority, type Issued } from '../../support/certificates.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { until } from '../../support/records.ts';
import { startTlsBroker } from './support.ts';

async function open(files: TlsFiles) {
  const clock = new FakeClock();
  const logs: string[] = [];
  const logger = pino({ level: 'warn' }, { write: (line) => void logs.push(JSON.parse(line).msg) });
  const certificates = await Certificates.open(files, { clock, logger });
  async function look(times = 1) {
    for (let count = 0; count < times; count++) {
      clock.advance(LOOK_MS);
      await until(() => clock.timerCount > 0);
    }
    return certificates.own.subject;
  }
  return { certificates, logs, look };
}

async function saved(
  t: ExecutionContext,
  contents: Partial<Record<keyof TlsFiles, string | Buffer>>,
): Promise<TlsFiles> {
  const folder = await temporaryFolder(t);
  for (const [name, content] of Object.entries(contents)) await writeFile(join(folder, name), content);
  return Object.fromEntries(Object.keys(contents).map((name) => [name, join(folder, name)]));
}

const pair = ({ cert, key }: Issued) => ({ tlsCert: cert, tlsKey: key });
const encrypted = ({ privateKey }: Issued, type: 'pkcs8' | 'sec1') =>
  privateKey.export({ type, format: 'pem', cipher: 'aes-128-cbc', passphrase: 'open sesame' });

test('PEM files are read as people save them', async (t) => {
  const authority = issue('authority', { isAuthority: true });
  const own = issue('own', { issuer: authority });
  const all = `Bag Attributes\n  friendlyName: é\n${authority.cert}${own.key}${own.cert}`;
  const forms = [
    all,
    `\ufeff${all.replaceAll('\n', '\r\n')}`,
    Buffer.from(`\ufeff${all}`, 'utf16le'),
    all.replaceAll('\n', ' \n\n    '),
    all.replaceAll('\n', ''),
  ];
  const sets = [
    ...forms.map((form) => ({ tlsCert: form, tlsKey: form, tlsClientCa: form })),
    ...(['pkcs8', 'sec1'] as const).map((type) => ({
      ...pair(own),
      tlsKey: encrypted(own, type),
      tlsKeyPasswordFile: 'open sesame\r\n',
    })),
  ];
  for (const set of sets) t.is((await open(await saved(t, set))).certificates.own.subject, 'CN=own');
});

test('files that cannot work stop the start, with a message that holds no secret', async (t) => {
  const own = issue('own');
  const good = await saved(t, pair(own));
  const cases: [TlsFiles, RegExp][] = [
    [{ tlsCert: `${good.tlsCert}.absent` }, /Cannot read --tls-cert .*absent \(ENOENT\)/],
    [{ tlsCert: join(good.tlsCert, '..') }, /must be a file/],
    [{ tlsKey: own.key }, /path of a file, not its content/],
    [{ tlsKeyPasswordFile: 'sesame' }, /Cannot read the file of --tls-key-password-file/],
    [{ tlsCert: good.tlsKey }, /no PEM certificate/],
    [{ tlsKey: good.tlsCert }, /no PEM private key/],
    [await saved(t, { tlsClientCa: '' }), /^--tls-client-ca .* no PEM certificate/],
    [await saved(t, { tlsCert: own.cert + own.cert.slice(0, 99) }), /cut short/],
    [await saved(t, { tlsCert: own.cert.replace('MII', 'AAA') }), /damaged certificate/],
    [await saved(t, { tlsKey: issue('other').key }), /^--tls-key .* is not the key of --tls-cert/],
    [await saved(t, pair(issue('old', { validDays: [-2, -1] }))), /expired on/],
    [await saved(t, pair(issue('early', { validDays: [1, 2] }))), /not valid until/],
    [await saved(t, { tlsKey: encrypted(own, 'pkcs8') }), /is encrypted/],
    [await saved(t, { tlsKey: encrypted(own, 'sec1'), tlsKeyPasswordFile: 'sesame' }), /does not open/],
  ];
  for (const [files, message] of cases) {
    t.notRegex((await t.throwsAsync(open({ ...good, ...files }), { message })).message, /sesame|MIG/);
  }
});

test('a renewal takes effect once both files are there, and a bad pair is logged once', async (t) => {
  const files = await saved(t, pair(issue('first')));
  const { logs, look } = await open(files);
  const second = issue('second');
  await writeFile(files.tlsCert, second.cert);
  t.is(await look(), 'CN=first');
  await writeFile(`${files.tlsKey}.new`, second.key);
  await rename(`${files.tlsKey}.new`, files.tlsKey);
  t.deepEqual([await look(), logs], ['CN=second', []]);
  await writeFile(files.tlsKey, issue('third').key);
  t.is(await look(5), 'CN=second');
  t.is(logs.length, 1);
  t.regex(logs[0], /is not the key of .* stays in use/);
});

test('a swap of the folder behind a symbolic link takes effect', async (t) => {
  const folder = await temporaryFolder(t);
  async function publish(name: string) {
    await mkdir(join(folder, name));
    for (const [file, content] of Object.entries(pair(issue(name)))) await writeFile(join(folder, name, file), content);
    await symlink(name, join(folder, 'next'));
    await rename(join(folder, 'next'), join(folder, 'data'));
  }
  await publish('first');
  const { look } = await open({ tlsCert: join(folder, 'data/tlsCert'), tlsKey: join(folder, 'data/tlsKey') });
  await publish('second');
  t.is(await look(), 'CN=second');
});

const shownBy = ({ socket }: Connection) => (socket as TLSSocket).getPeerCertificate().subject.CN;

test('new connections get the new files while open ones go on, and a bad pair does not hold back the authority', async (t) => {
  const broker = await startTlsBroker(t, { clientCerts: 'required' });
  const tls = broker.client('al');
  const wire = await broker.connect('x', { tls });
  const renewed = issue('renewed', { issuer: broker.authority });
  for (const [name, content] of Object.entries(pair(renewed))) await writeFile(broker.files[name], content);
  await broker.reload();
  const next = issue('next authority', { isAuthority: true });
  await Promise.all([rm(broker.files.tlsKey), writeFile(broker.caFile, next.cert)]);
  await broker.reload();
  t.is(await broker.whoIs(tls), 'refused');
  const newcomer = broker.client('bo', { issuer: next });
  t.is(await broker.whoIs(newcomer), 'User:CN=bo');
  t.is(shownBy(await broker.connect('x', { tls: newcomer })), 'renewed');
  t.like(await wire.call(ApiVersions, 0, {}), { errorCode: 0 });
});

test('varve serve takes --listen twice, and reads the files on SIGHUP', async (t) => {
  const folder = await temporaryFolder(t);
  const { files, client } = await testAuthority(folder);
  const listen = ['--listen', 'a=plaintext://127.0.0.1:0', '--listen', 'b=ssl://127.0.0.1:0'];
  const args = ['serve', '--data-dir', folder, '--port', '0', '--admin-port', '0', ...listen];
  const { child, output } = spawnVarve(t, args, { VARVE_TLS_CERT: files.tlsCert, VARVE_TLS_KEY: files.tlsKey });
  const said = (text: string) => output.stdout.split(text).length - 1;
  await until(() => said('Ready') || child.exitCode !== null);
  t.is(said('Clients of the listener'), 2, output.stderr);
  await writeFile(files.tlsKey, await readFile(files.tlsCert));
  // Unasked, it says so only once.
  for (const count of [1, 2]) {
    child.kill('SIGHUP');
    await until(() => said('stays in use') >= count);
  }
  const wire = await Connection.open(/"b\\" connect to ([^"]+)/.exec(output.stdout)[1], 'x', undefined, {
    tls: client(),
  });
  t.is(shownBy(wire), 'broker');
  wire.close();
});
