import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import { startPostgres } from '../../tools/services/postgres.ts';
import { freePort } from '../../tools/services/process.ts';
import { doctor } from '../doctor/support.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';

const postgres = await startPostgres();
test.after.always(() => postgres.stop());

async function examine(t: ExecutionContext, catalog: string) {
  return doctor(t, { catalog, archive: pathToFileURL(await temporaryFolder(t)).href });
}

test('an empty database passes, and stays empty', async (t) => {
  const catalog = await postgres.createDatabase();
  const { failed, says, findings } = await examine(t, catalog);
  t.deepEqual(failed, []);
  says('catalog.format', 'ok', /empty/);
  t.false(JSON.stringify(findings).includes(new URL(catalog).password));
  t.deepEqual(await postgres.query("select from pg_namespace where nspname = 'varve'", catalog), []);
  (await doctor(t, { catalog })).says('archive.location', 'failed', /share one archive/);
});

test("a running gateway is recognised, with the cluster's archive, and another role is refused", async (t) => {
  const catalog = await postgres.createDatabase();
  const archive = pathToFileURL(await temporaryFolder(t)).href;
  const gateway = await startTestBroker(t, { catalog, archive, lease: '1m' });
  await gateway.offload();
  const { failed, says } = await doctor(t, { catalog, port: Number(gateway.address.split(':')[1]) });
  t.deepEqual(failed, []);
  says('archive.owner', 'ok', /ends where the catalog says/);
  says('network.port', 'ok', /^This broker/);
  const newcomer = await doctor(t, { catalog: await postgres.createDatabase(), archive });
  newcomer.says('archive.owner', 'failed', /this database is empty/);

  await postgres.query("create role guest login password 'guest'");
  const asGuest = (url: string) => url.replace(/\/\/.*@/, '//guest:guest@');
  (await examine(t, asGuest(await postgres.createDatabase()))).says(
    'catalog.rights',
    'failed',
    /may not create the schema/,
  );
  await postgres.query('grant all on schema varve to guest', catalog);
  (await examine(t, asGuest(catalog))).says('catalog.rights', 'failed', /Another role owns/);
  await gateway.stop();
  await postgres.query('update varve.format set version = 99', catalog);
  (await examine(t, catalog)).says('catalog.format', 'failed', /newer Varve/);
});

test('a wrong password, database, port or encoding fails with its cure', async (t) => {
  const fails = async (url: string, check: string, message: RegExp) =>
    (await examine(t, url)).says(check, 'failed', message);
  await fails(postgres.url.replace(/:\w+@/, ':wrong@'), 'catalog.reachable', /Check the user and the password/);
  await fails(`${postgres.url}-absent`, 'catalog.reachable', /Create the database/);
  await fails(
    postgres.url.replace(/:\d+\//, `:${await freePort()}/`),
    'catalog.reachable',
    /Check that PostgreSQL runs/,
  );
  await fails(await postgres.createDatabase("encoding 'LATIN1' template template0"), 'catalog.settings', /UTF8/);
});

test('fsync off fails, and other unsafe settings and few connections warn', async (t) => {
  const risky = await startPostgres({ autovacuum: 'off', full_page_writes: 'off', max_connections: '5' });
  t.teardown(() => risky.stop());
  const { says } = await examine(t, risky.url);
  says('catalog.settings', 'warning', /Set full_page_writes = on.*Set autovacuum = on/);
  says('catalog.connections', 'warning', /max_connections/);
  const unsynced = await startPostgres({ fsync: 'off' });
  t.teardown(() => unsynced.stop());
  (await examine(t, unsynced.url)).says('catalog.settings', 'failed', /Set fsync = on/);
});
