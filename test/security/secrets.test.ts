import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inspect } from 'node:util';
import test, { type ExecutionContext } from 'ava';
import { pino } from 'pino';
import { startBroker } from '../../src/index.ts';
import { Connection } from '../../src/client/connection.ts';
import type { Sasl } from '../../src/client/sasl.ts';
import { DescribeConfigs, DescribeUserScramCredentials } from '../../src/protocol/generated/messages.ts';
import { freePort } from '../../tools/services/process.ts';
import { ask, tokenFileIn } from '../admin/http.ts';
import { varveHere } from '../cli/run.ts';
import { temporaryFolder } from '../support/broker.ts';
import { testAuthority } from '../support/certificates.ts';
import { startTestCluster } from '../support/cluster.ts';
import { refusal, startCortxServer } from '../support/cortx-server.ts';
import { startIssuer } from '../support/issuer.ts';
import { batchOf, createTopic, produce, until } from '../support/records.ts';
import { basicOf, revealingNetwork } from '../support/sign-in.ts';

/** Each secret that a test makes up holds this, and so does no other text. */
const MARK = 'zq7x';

const textOf = (shown: unknown) =>
  typeof shown === 'string' ? shown : inspect(shown, { depth: 9, maxStringLength: null });

/** Also as a Buffer would be printed, and in the encodings of HTTP. */
function assertHidden(t: ExecutionContext, shown: unknown[], secrets: string[]) {
  const all = shown.map(textOf);
  for (const secret of [MARK, ...secrets]) {
    const bytes = Buffer.from(secret);
    const forms = [
      secret,
      bytes.toString('base64'),
      bytes.toString('hex'),
      bytes.join(),
      inspect(bytes).slice(8, 40).replace('>', ''),
    ];
    t.deepEqual(
      all.filter((text) => forms.some((form) => text.includes(form))),
      [],
      secret,
    );
  }
}

test.serial(
  'a cluster at the log level trace shows no secret in logs, errors, output, metrics or configs',
  async (t) => {
    const shown: unknown[] = [];
    const keep = (work: Promise<unknown>) =>
      work.then(
        (result) => shown.push(result),
        (error) => shown.push(error),
      );
    const folder = await temporaryFolder(t);
    const file = (name: string, content: string) =>
      writeFile(join(folder, name), content).then(() => join(folder, name));
    const [right, wrong, passphrase] = ['right', 'wrong', 'passphrase'].map((word) => `${word}-${MARK}`);
    const { files, caFile, broker: own, authority } = await testAuthority(folder);
    const locked = own.privateKey.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase }) as string;
    await writeFile(files.tlsKey, locked);
    const s3 = await startCortxServer();
    t.teardown(() => s3.stop());
    Object.assign(process.env, s3.env);
    const issuer = await startIssuer(t, Date.now);
    const tokens = [await issuer.tokenFor('root'), await issuer.tokenFor('root', { aud: 'other' }), `not.a.${MARK}`];

    const logger = pino({ level: 'trace' }, { write: (line) => void shown.push(line) });
    const { securities, network } = revealingNetwork();
    const options = {
      ...{ ...files, ...issuer.options, protocol: 'sasl_ssl', tlsKeyPasswordFile: await file('phrase', passphrase) },
      ...{ catalog: `postgres://varve:${MARK}@test/test?password=${MARK}`, tlsPeerCa: caFile },
      ...{ archive: `s3://${s3.bucket}/lake`, s3Endpoint: s3.endpoint },
    } as const;
    const { gateways, catalog, leaderOf } = await startTestCluster(t, 2, options, { logger, network });
    const [{ address, adminUrl, dataDir, nodeId, reload }] = gateways;
    const { token } = await tokenFileIn(join(dataDir, (await readdir(dataDir))[0]));

    const run = (line: string, variables = {}) =>
      keep(varveHere(line.split(' '), { VARVE_DATA_DIR: dataDir, ...variables }));
    await run(`users add root --administrator --password-file ${await file('right', right)}`);
    await until(() => securities.every(({ users }) => users.get('root')));
    const tls = { ca: authority.cert };
    const connect = async (sasl: Sasl, to = address) => {
      const connection = await Connection.open(to, 'test', undefined, { tls, sasl });
      t.teardown(() => connection.close());
      return connection;
    };
    const root = { mechanism: 'PLAIN', username: 'root', password: right } as const;
    const wire = await connect(root);
    await createTopic(wire, 'lake');
    await produce(await connect(root, (await leaderOf('lake', 0, wire)).address), 'lake', 0, batchOf(['silt']));

    const pairs = [
      ['root', right],
      ['root', wrong],
      [right, 'root'],
    ];
    const attempts = (['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const).flatMap((mechanism) =>
      pairs.map(([username, password]): Sasl => ({ mechanism, username, password })),
    );
    attempts.push(...tokens.map((token): Sasl => ({ mechanism: 'OAUTHBEARER', token })));
    await Promise.all(attempts.map((sasl) => keep(connect(sasl).then(() => 'signed in'))));
    const headers = [
      ...pairs.map(([name, password]) => basicOf(name, password)),
      ...[...tokens, token].map((each) => `Bearer ${each}`),
    ];
    await Promise.all([...headers, right].map((as) => keep(ask(`${adminUrl}/metrics`, { ...tls, as }))));
    const bodies = [
      `{"password": ${right}}`,
      { name: 'root', password: wrong },
      { name: 'a', password: [right] },
      { name: 'a', password: right.repeat(200) },
    ];
    for (const body of bodies) await keep(ask(`${adminUrl}/users`, { ...tls, as: headers[0], body }));
    for (const path of [`/users?password=${right}`, `/login?password=${right}`, `/%zz?password=${right}`]) {
      await keep(ask(adminUrl + path, { ...tls, as: headers[0] }));
    }

    const signIns = [
      ...pairs.map(([user, password]) => ({ VARVE_USER: user, VARVE_PASSWORD: password })),
      { VARVE_TOKEN: tokens[1] },
    ];
    for (const variables of signIns) {
      await run(`replay lake --broker ${address} --tls-ca ${caFile}`, variables);
      await run(`users list --json --admin ${adminUrl} --tls-ca ${caFile}`, variables);
    }
    s3.failNext('PutObject', refusal(403, 'SignatureDoesNotMatch'));
    for (const line of ['offload', 'offload', 'verify --deep', 'cluster --json', 'segments lake']) await run(line);
    await file('phrase', wrong);
    await reload();

    const resources = [
      [4, String(nodeId)],
      [4, ''],
      [2, 'lake'],
      [8, String(nodeId)],
      [32, 'root'],
    ].map(([resourceType, resourceName]) => ({ resourceType, resourceName, configurationKeys: null }));
    shown.push(
      JSON.stringify(
        await wire.call(DescribeConfigs, 4, { resources, includeSynonyms: true, includeDocumentation: true }),
      ),
    );
    await keep(wire.call(DescribeUserScramCredentials, 0, { users: null }));
    await Promise.all(gateways.map((gateway) => gateway.stop()));

    // The flags of sign-in are kept beside the verifiers, and are no secret.
    const entries = [...securities[0].registry.of('user').all.values()];
    const stored = entries.flatMap((entry) => Object.values({ ...entry, signIn: '' }));
    const verifiers = stored.flatMap((text) => text.match(/[\w+/-]{20,}/g) ?? []);
    t.true(verifiers.length >= 6);
    const { secret } = await catalog.joinCluster({ host: 'test', port: 1 });
    const keyLines = [own.key, locked].map((pem) => pem.split('\n')[1]);
    const signatures = tokens.slice(0, 2).map((each) => each.split('.')[2]);
    const basics = headers.slice(0, 3).map((header) => header.slice(6));
    assertHidden(t, shown, [
      token,
      secret,
      s3.env.AWS_SECRET_ACCESS_KEY,
      ...signatures,
      ...basics,
      ...verifiers,
      ...keyLines,
    ]);
    for (const sign of [
      /wrong password/,
      /no such user/,
      /varve_backlog/,
      /Uploaded|Sealed/,
      /log\.dirs/,
      /silt/,
      /refused the signature/,
    ]) {
      t.true(
        shown.some((each) => sign.test(textOf(each))),
        String(sign),
      );
    }
  },
);

test.serial('a secret in the wrong place is not repeated in the refusal', async (t) => {
  const folder = await temporaryFolder(t);
  const { files } = await testAuthority(folder);
  const key = await readFile(files.tlsKey, 'utf8');
  const config = join(folder, 'config.json');
  await writeFile(config, `{"catalog": ${MARK}@host/db"}`);
  const closed = `127.0.0.1:${await freePort()}`;
  const serve = (...flags: string[]) => ['serve', '--data-dir', folder, '--port', '0', '--admin-port', '0', ...flags];
  const lines = [
    serve('--config', config),
    ...[`host=db password=${MARK}`, `jdbc:postgresql://db/varve?password=${MARK}`, `pg://varve:a/${MARK}@db`].map(
      (url) => serve('--catalog', url),
    ),
    ...[`s4://key:${MARK}@lake`, `https://lake/?X-Amz-Signature=${MARK}`].map((url) => serve('--archive', url)),
    serve('--oauth-jwks', `https://a:${MARK}@${closed}/keys`),
    ['serve', `--password=${MARK}`],
    ['users', 'add', 'root', `-p${MARK}`],
    ['users', 'add', 'root', MARK],
    ...[[`--password=${MARK}`], ['--password', MARK], ['--password-file', MARK], [`--password-stdin=${MARK}`]].map(
      (flags) => ['users', 'add', 'root', '--admin', closed, ...flags],
    ),
    ...[`http://root:${MARK}@${closed}`, `ftp://root:${MARK}@${closed}`].map((url) => [
      'users',
      'list',
      '--admin',
      url,
    ]),
    ...['--user', '--token-file', '--client-cert'].map((flag) => [
      'users',
      'list',
      '--admin',
      closed,
      flag,
      `root:${MARK}`,
    ]),
    ['replay', 'lake', '--broker', `root:${MARK}@${closed}`],
  ];
  const shown: unknown[] = [];
  for (const line of lines) shown.push(await varveHere(line, { VARVE_DATA_DIR: folder }));
  t.true(shown.every(({ code }) => code === 1));
  const starts = [
    { catalog: `postgres://varve:${MARK}@${closed}/varve` },
    { catalog: `postgres://varve:a/${MARK}@${closed}/varve` },
    { archive: `s3://key:${MARK}@lake`, s3Endpoint: `http://${closed}` },
    { archive: 's3://lake', s3Endpoint: `http://key:${MARK}@${closed}` },
    { ...files, tlsKey: key },
    { ...files, tlsKeyPasswordFile: MARK },
    { users: [{ name: '', password: MARK }] },
  ];
  for (const options of starts) shown.push(await t.throwsAsync(startBroker(options)));
  assertHidden(t, shown, [key.split('\n')[1]]);
});
