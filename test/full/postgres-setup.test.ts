import test, { type ExecutionContext } from 'ava';
import { generate } from 'selfsigned';
import { openPostgresCatalog } from '../../src/catalog/postgres/index.ts';
import type { VarveError } from '../../src/system/errors.ts';
import { freePort } from '../../tools/services/process.ts';
import { startPostgres } from '../../tools/services/postgres.ts';

const postgres = await startPostgres();
const { password } = new URL(postgres.url);
test.after.always(() => postgres.stop());

const nameOf = (url: string) => new URL(url).pathname.slice(1);

async function refuses(t: ExecutionContext, url: string, message: RegExp, kind = 'usage'): Promise<void> {
  const error = (await t.throwsAsync(openPostgresCatalog(url), { message })) as VarveError;
  t.log(error.message);
  t.is(error.kind, kind);
  t.false(error.message.includes(password));
}

async function works(t: ExecutionContext, url: string): Promise<void> {
  const catalog = await openPostgresCatalog(url);
  t.is(typeof (await catalog.reserveProducerIds(1).finally(() => catalog.close())), 'number');
}

test.serial('a wrong password, database or port is named with its cure', async (t) => {
  await refuses(t, postgres.url.replace(password, `${password}x`), /Check the user and the password/);
  await refuses(t, postgres.url.replace(`:${password}`, ''), /Check the user and the password/);
  await refuses(t, `${postgres.url}x`, /Create the database/);
  const closed = postgres.url.replace(`:${postgres.port}/`, `:${await freePort()}/`);
  await refuses(t, closed, /Check that PostgreSQL runs there/, 'unavailable');
});

test.serial('a user needs no more than a schema of its own', async (t) => {
  const admin = await postgres.createDatabase();
  await postgres.query(`create user plain password '${password}'`);
  const url = admin.replace('//varve:', '//plain:');
  await refuses(t, url, /owner of the database/);
  await postgres.query('create schema varve authorization plain', admin);
  await works(t, url);
});

test.serial('a database that is read-only, in another encoding or in a newer format is refused', async (t) => {
  await refuses(t, await postgres.createDatabase("template template0 encoding 'LATIN1'"), /ENCODING 'UTF8'/);
  const url = await postgres.createDatabase();
  const running = await openPostgresCatalog(url);
  await postgres.query('update varve.format set version = 99', url);
  await t.throwsAsync(
    running.reserveProducerIds(1).finally(() => running.close()),
    { message: /format 99/ },
  );
  await refuses(t, url, /format 99.*newer Varve/);
  await postgres.query(`alter database ${nameOf(url)} set default_transaction_read_only = on`);
  await refuses(t, url, /Name the primary/);
});

test.serial('commits are synchronous whatever the database says, and a stronger setting stays', async (t) => {
  const url = await postgres.createDatabase();
  await works(t, url);
  await postgres.query("alter table varve.uploads add setting text default current_setting('synchronous_commit')", url);
  for (const [given, setting] of Object.entries({ off: 'on', local: 'on', remote_apply: 'remote_apply' })) {
    await postgres.query(`alter database ${nameOf(url)} set synchronous_commit = ${given}`);
    const catalog = await openPostgresCatalog(url, { direct: true, timeoutMs: 10_000 });
    await catalog.beginUpload(given).finally(() => catalog.close());
    t.deepEqual(await postgres.query(`select setting from varve.uploads where key = '${given}'`, url), [{ setting }]);
  }
});

test.serial('sslmode means what it means to psql', async (t) => {
  const url = await postgres.createDatabase();
  await refuses(t, `${url}?sslmode=require`, /Check sslmode/);
  const pem = await generate([{ name: 'commonName', value: 'elsewhere' }], {
    keySize: 2048,
    algorithm: 'sha256',
    extensions: [{ name: 'basicConstraints', cA: true }],
  });
  const cert = await postgres.writeFile('data/server.crt', pem.cert);
  await postgres.writeFile('data/server.key', pem.private);
  await postgres.query('alter system set ssl = on');
  await postgres.restart();
  await works(t, `${url}?sslmode=require`);
  await works(t, `${url}?sslmode=verify-ca&sslrootcert=${cert}`);
  await refuses(t, `${url}?sslmode=verify-full`, /self.signed.*Check sslmode/);
  await refuses(t, `${url}?sslmode=verify-full&sslrootcert=${cert}`, /does not match.*Check sslmode/);
});

test.serial('a server without fsync is refused', async (t) => {
  const careless = await startPostgres({ fsync: 'off' });
  t.teardown(() => careless.stop());
  await refuses(t, careless.url, /Set fsync = on/);
});
