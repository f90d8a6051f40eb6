import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, readdir, stat, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import * as tls from 'node:tls';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import type { AdminLimits } from '../../src/admin/limits.ts';
import { TOKEN_FILE } from '../../src/admin/local-token.ts';
import { routes } from '../../src/admin/routes/index.ts';
import { systemNetwork } from '../../src/wiring/network.ts';
import { resolveOptions, type BrokerOptionsInput } from '../../src/options.ts';
import { CreateAcls } from '../../src/protocol/generated/messages.ts';
import { CLUSTER, Operation, ResourceType } from '../../src/security/access.ts';
import { adminSettings } from '../../src/wiring/admin.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { issue, testAuthority } from '../support/certificates.ts';
import { crashCopy } from '../support/data-files.ts';
import { createTopic, until } from '../support/records.ts';
import { ADMINISTRATOR, basicOf, startSignInBroker, startSignInCluster } from '../support/sign-in.ts';
import type { SignInBroker } from '../support/sign-in.ts';
import { ask, tokenFileIn, type Ask } from './http.ts';

type Right = [keyof typeof Operation, 'cluster' | 'topic' | 'group'];

async function allow({ admin }: SignInBroker, user: string, [operation, type]: Right) {
  const resource = { resourceType: ResourceType[type], resourceName: type === 'cluster' ? CLUSTER : 'lake' };
  const rule = { principal: `User:${user}`, host: '*', operation: Operation[operation], permissionType: 3 };
  await admin.call(CreateAcls, 3, { creations: [{ ...resource, resourcePatternType: 3, ...rule }] });
}

/** For each route: a request that is well formed, and the ACL that allows it, if one can. A new route needs a row. */
const CASES: Record<string, { body?: object; query?: string; right?: Right; isFiltered?: true }> = {
  'GET /metrics': { right: ['describe', 'cluster'] },
  'GET /status/history': { right: ['describe', 'cluster'] },
  'GET /openapi.json': { isFiltered: true },
  'POST /offload': { body: {}, right: ['alter', 'cluster'] },
  'POST /verify': { body: {} },
  'GET /topics/:name/segments': { right: ['describe', 'topic'] },
  'GET /topics/:name/records': { right: ['read', 'topic'] },
  'GET /topics/:name/record': { query: '?offset=0', right: ['read', 'topic'] },
  'GET /topics/:name/record/bytes': { query: '?offset=0', right: ['read', 'topic'] },
  'GET /topics/:name/tail': { right: ['read', 'topic'] },
  'GET /status': { right: ['describe', 'cluster'] },
  'GET /topics': { isFiltered: true },
  'GET /topics/:name': { right: ['describe', 'topic'] },
  'PATCH /topics/:name/configs': { body: {}, right: ['alterConfigs', 'topic'] },
  'POST /topics/:name/partitions': { body: { total: 2 }, right: ['alter', 'topic'] },
  'DELETE /topics/:name': { right: ['delete', 'topic'] },
  'POST /topics': { body: { name: 'lake' }, right: ['create', 'topic'] },
  'GET /groups': { isFiltered: true },
  'GET /groups/:id': { right: ['describe', 'group'] },
  'POST /groups/:id/rewind': { body: { to: 'earliest' }, right: ['read', 'group'] },
  'DELETE /groups/:id': { right: ['delete', 'group'] },
  'GET /cluster': { right: ['describe', 'cluster'] },
  'POST /drain': { body: {}, right: ['alter', 'cluster'] },
  'GET /users': { right: ['describe', 'cluster'] },
  'POST /users': { body: { name: 'lake', password: 'first' } },
  'PUT /users/:name/password': { body: { password: 'second' } },
  'PUT /users/:name/administrator': { body: { isAdministrator: true } },
  'DELETE /users/:name': {},
  'POST /tenants': { body: { name: 'lake' } },
  'GET /tenants': {},
  'GET /tenants/:name': {},
  'POST /tenants/:name/users': { body: {} },
  'POST /namespaces': { body: { name: 'lake.bed' } },
  'GET /namespaces': {},
  'GET /namespaces/:name': {},
  'PATCH /namespaces/:name': { body: {} },
  'POST /namespaces/:name/adopt': { body: { all: true } },
  'DELETE /namespaces/:name': {},
  'DELETE /tenants/:name': {},
};

test('every route refuses strangers and users without the right, and serves those who have it', async (t) => {
  t.deepEqual(routes.map(({ method, path }) => `${method} ${path}`).sort(), Object.keys(CASES).sort());
  const broker = await startSignInBroker(t);
  await createTopic(broker.admin, 'lake');
  const rights: Right[] = [
    ['describe', 'cluster'],
    ['alter', 'cluster'],
    ['describe', 'topic'],
    ['read', 'topic'],
  ];
  const needed = new Map(Object.values(CASES).flatMap(({ right }) => (right ? [[right.join('-'), right]] : [])));
  for (const name of ['nobody', ...needed.keys()]) await broker.addUser(name);
  for (const [name, right] of needed) await allow(broker, name, right);
  const { token } = await tokenFileIn(broker.dataDir);

  for (const [request, { body, query = '', right, isFiltered }] of Object.entries(CASES)) {
    const [method, path] = request.split(' ');
    const call = (as?: string, name = 'lake') =>
      ask(broker.adminUrl + path.replace(/:\w+/g, name) + query, { method, body, as });
    const strangers = [undefined, basicOf(ADMINISTRATOR, 'wrong'), 'Bearer wrong', `Basic ${token}`, 'Basic'];
    for (const { status, headers } of await Promise.all(strangers.map((as) => call(as)))) {
      t.is(status, 401, path);
      t.regex(headers['www-authenticate'], /Basic.*Bearer/);
    }
    for (const held of [undefined, ...rights, right]) {
      // Every other right implies Describe.
      const isAllowed = held && right?.[1] === held[1] && (right[0] === held[0] || right[0] === 'describe');
      const reply = await call(basicOf(held?.join('-') ?? 'nobody'));
      t.is(reply.status === 403, !isAllowed && !isFiltered, `${method} ${path} with ${held}: ${reply.text}`);
    }
    const [present, absent] = [await call(basicOf('nobody')), await call(basicOf('nobody'), 'pond')];
    t.is(present.text, absent.text, `${path} tells what exists`);
    for (const as of [basicOf(ADMINISTRATOR), `Bearer ${token}`]) {
      t.true([200, 400, 404].includes((await call(as)).status), path);
    }
  }
  t.is((await ask(`${broker.adminUrl}/ready`)).status, 200);
  t.is((await ask(`${broker.adminUrl}/no-such-route`)).status, 401);
  t.is((await ask(`${broker.adminUrl}/metrics`, { method: 'HEAD', as: basicOf('nobody') })).status, 403);
  const offload = (topic: string) =>
    ask(`${broker.adminUrl}/offload`, { as: basicOf('alter-cluster'), body: { topic } });
  t.like(await offload('lake'), { status: 403, text: (await offload('pond')).text });
});

test('a browser that knows the password is still refused for another site', async (t) => {
  const { adminUrl } = await startSignInBroker(t);
  for (const headers of [{ origin: 'https://page.example' }, { host: 'page.example' }]) {
    t.is((await ask(`${adminUrl}/users`, { as: basicOf(ADMINISTRATOR), headers })).status, 403);
  }
});

test('users change their own password, and the old one stops at once', async (t) => {
  const { adminUrl, addUser } = await startSignInBroker(t);
  await addUser('zoë/1');
  const change = async (as: string) => {
    const request = { method: 'PUT', as, body: { password: 'né:w' } };
    return (await ask(`${adminUrl}/users/${encodeURIComponent('zoë/1')}/password`, request)).status;
  };
  t.deepEqual([await change(basicOf('zoë/1')), await change(basicOf('zoë/1'))], [200, 401]);
  t.is(await change(basicOf('zoë/1', 'né:w')), 200);
});

test('with TLS the port speaks HTTPS, takes client certificates, and follows a renewal', async (t) => {
  const { files, caFile, client, authority } = await testAuthority(await temporaryFolder(t));
  const broker = await startTestBroker(t, { ...files, protocol: 'ssl', tlsClientCa: caFile, tlsPrincipal: 'cn' });
  const status = async (options: Ask, path = '/users') => (await ask(broker.adminUrl + path, options)).status;
  t.deepEqual([await status(client()), await status(client('ops')), await status(client(), '/ready')], [401, 403, 200]);
  await broker.setPassword('ops', 'secret', true);
  await broker.setPassword('app', 'secret');
  t.is(await status(client('ops')), 200);
  t.is(await status({ ...client('ops'), as: basicOf('ops', 'wrong') }), 401);
  t.is(await status({ ...client('app'), method: 'PUT', body: { password: 'new' } }, '/users/app/password'), 403);
  await t.throwsAsync(status({ ...client(), ...issue('ops') }));
  t.like(await ask(`${broker.adminUrl.replace('https', 'http')}/ready`), { status: 400 });

  const renewed = issue('renewed', { issuer: authority });
  await writeFile(files.tlsCert, renewed.cert);
  await writeFile(files.tlsKey, renewed.key);
  await broker.reload();
  const socket = tls.connect({
    host: '127.0.0.1',
    port: Number(new URL(broker.adminUrl).port),
    ...client(),
  });
  await once(socket, 'secureConnect');
  t.is(socket.getPeerCertificate().subject.CN, 'renewed');
  socket.destroy();
});

test('the port stays on loopback where passwords would cross a network in the clear', (t) => {
  const open = { host: '0.0.0.0', advertise: 'kafka.example' };
  const hostOf = (options: BrokerOptionsInput) =>
    adminSettings(resolveOptions({ ...open, ...options }), {} as never).host;
  t.is(hostOf({ protocol: 'sasl_plaintext' }), '127.0.0.1');
  t.is(hostOf({ protocol: 'sasl_plaintext', adminHost: '10.0.0.1' }), '10.0.0.1');
  t.is(hostOf({ protocol: 'sasl_ssl', tlsCert: 'c', tlsKey: 'k' }), '0.0.0.0');
  t.is(hostOf({ allowAnonymous: true }), '0.0.0.0');
  t.throws(() => resolveOptions({ adminHost: '0.0.0.0' }), { message: /--allow-anonymous/ });
});

test('the local token is new at each start, gone at the stop, and like the data closed to other accounts', async (t) => {
  const dataDir = join(await temporaryFolder(t), 'data');
  const first = await startTestBroker(t, { dataDir, protocol: 'sasl_plaintext' });
  t.regex(first.logs.map(({ msg }) => msg).join(), /no administrator.*varve users add NAME --administrator --data-dir/);
  await first.setPassword('root', 'secret', true);
  for (const name of ['', ...(await readdir(dataDir))]) t.is((await stat(join(dataDir, name))).mode & 0o77, 0, name);
  const { token, url } = await tokenFileIn(dataDir);
  t.is(url, first.adminUrl);
  const [killed, killedToo] = [await crashCopy(t, dataDir), await crashCopy(t, dataDir)];
  await first.stop();
  t.false(existsSync(join(dataDir, TOKEN_FILE)));

  await Promise.all([killed, join(killed, 'archive')].map((folder) => chmod(folder, 0o755)));
  const second = await startTestBroker(t, { dataDir: killed, protocol: 'sasl_plaintext' });
  t.is((await ask(`${second.adminUrl}/users`, { as: `Bearer ${token}` })).status, 401);
  const warnings = second.logs.map(({ msg }) => msg).join();
  t.regex(warnings, /Other accounts may read.*chmod o=/);
  t.notRegex(warnings, /no administrator/);
  await startTestBroker(t, { dataDir: killedToo, allowAnonymous: true });
  t.false(existsSync(join(killedToo, TOKEN_FILE)));
});

test("a gateway keeps its token in its own folder, and its users reach the others' admin ports", async (t) => {
  const {
    gateways: [one, other],
  } = await startSignInCluster(t);
  const [folder] = await readdir(one.dataDir);
  const as = `Bearer ${(await tokenFileIn(join(one.dataDir, folder))).token}`;
  t.is((await ask(`${other.adminUrl}/cluster`, { as })).status, 401);
  await ask(`${one.adminUrl}/users`, { as, body: { name: 'ops', password: 'secret', isAdministrator: true } });
  await until(async () => (await ask(`${other.adminUrl}/cluster`, { as: basicOf('ops', 'secret') })).status === 200);
});

test('a read-only broker takes the users of its writer, and changes none', async (t) => {
  const archive = pathToFileURL(await temporaryFolder(t)).href;
  await (await startSignInBroker(t, { archive })).stop();
  const { adminUrl } = await startTestBroker(t, { archive, readOnly: true, protocol: 'sasl_plaintext' });
  const { text } = await ask(`${adminUrl}/users/${ADMINISTRATOR}`, { method: 'DELETE', as: basicOf(ADMINISTRATOR) });
  t.regex(text, /read-only.*broker that writes/);
});

async function startLimited(t: ExecutionContext, limits: Partial<AdminLimits>, options: BrokerOptionsInput = {}) {
  const startAdmin = (parts) => systemNetwork.startAdmin({ ...parts, ...(limits.stalledMs && { archive: endless }) });
  const openAdminPort = (place) => systemNetwork.openAdminPort({ ...place, limits });
  const broker = await startTestBroker(t, options, { network: { ...systemNetwork, openAdminPort, startAdmin } });
  async function open(sent = '') {
    const socket = connect(Number(new URL(broker.adminUrl).port), '127.0.0.1').on('error', () => {});
    t.teardown(() => socket.destroy());
    await once(socket, 'connect');
    socket.write(sent);
    return { socket, closed: new Promise((resolve) => socket.once('close', resolve)) };
  }
  return { ...broker, open };
}

const endless = {
  isDropped: false,
  async *extents() {
    try {
      for (;;) yield { key: 'k'.repeat(30_000) };
    } finally {
      endless.isDropped = true;
    }
  },
};

const HOST = 'HTTP/1.1\r\nHost: localhost\r\n';

test('silent clients and half-sent requests are dropped', async (t) => {
  const { files } = await testAuthority(await temporaryFolder(t));
  const plain = await startLimited(t, { requestMs: 100 });
  const secure = await startLimited(t, { requestMs: 100 }, { ...files, protocol: 'ssl' });
  const halfBody = `POST /offload ${HOST}Content-Type: application/json\r\nContent-Length: 9\r\n\r\n{`;
  const clients = [
    plain.open(),
    plain.open(`GET / ${HOST}`),
    plain.open(halfBody),
    secure.open(),
    secure.open('\x16\x03'),
  ];
  for (const { socket, closed } of await Promise.all(clients)) {
    socket.resume();
    await closed;
    t.true(socket.destroyed);
  }
});

test('connections, headers and requests in a row are bounded, and a reply that nobody reads is dropped', async (t) => {
  const { adminUrl, open } = await startLimited(t, { connectionsPerHost: 2 });
  const held = [await open(`GET /ready ${HOST}\r\n`), await open(`GET /ready ${HOST}\r\n`)];
  await t.throwsAsync(ask(`${adminUrl}/ready`));
  held.forEach(({ socket }) => socket.destroy());
  await until(() => ask(`${adminUrl}/ready`).catch(() => false));

  const other = await startLimited(t, { stalledMs: 50 });
  t.is((await ask(`${other.adminUrl}/ready`, { headers: { long: 'x'.repeat(33_000) } })).status, 431);
  const flood = await other.open(`GET /metrics ${HOST}\r\n`.repeat(100));
  t.is(await text(flood.socket).catch(() => ''), '');
  await createTopic(await other.connect(), 'lake');
  await other.open(`GET /topics/lake/segments ${HOST}\r\n`);
  await until(() => endless.isDropped);
});
