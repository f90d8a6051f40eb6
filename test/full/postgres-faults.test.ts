import test, { type ExecutionContext } from 'ava';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { openPostgresCatalog, spawnPostgresCatalog } from '../../src/catalog/postgres/index.ts';
import { BEGIN_WRITE } from '../../src/catalog/postgres/prepare.ts';
import { isFailure } from '../../src/system/errors.ts';
import { startPostgres } from '../../tools/services/postgres.ts';
import { topic } from '../catalog/samples.ts';

const postgres = await startPostgres();
test.after.always(() => postgres.stop());

const DIRECT = { direct: true, timeoutMs: 3000 } as const;

async function open(t: ExecutionContext, ...args: Parameters<typeof openPostgresCatalog>) {
  const catalog = await openPostgresCatalog(...args);
  t.teardown(() => catalog.close());
  return catalog;
}

async function until(isMet: () => unknown): Promise<void> {
  while (!(await Promise.resolve(isMet()).catch(() => false))) await sleep(20);
}

async function isUnavailable(call: Promise<unknown>): Promise<boolean> {
  return isFailure(await call.catch((error: unknown) => error), 'unavailable');
}

/** A way to the server that can swallow everything, or all that follows a text, without closing a connection. */
async function startRelay(t: ExecutionContext, url: string) {
  const relay = { url, isCut: false, cutAfter: undefined as string | undefined };
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(postgres.port, '127.0.0.1');
    sockets.push(near, far);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      from
        .setNoDelay()
        .on('error', () => {})
        .on('close', () => relay.isCut || to.destroy());
      from.on('data', (bytes) => {
        if (!relay.isCut) to.write(bytes);
        if (relay.cutAfter && bytes.includes(relay.cutAfter)) relay.isCut = true;
      });
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void (sockets.forEach((socket) => socket.destroy()), server.close()));
  relay.url = url.replace(`:${postgres.port}/`, `:${(server.address() as AddressInfo).port}/`);
  return relay;
}

test('catalogs that start together make one schema, and write one after the other', async (t) => {
  const url = await postgres.createDatabase();
  const catalogs = await Promise.all([1, 2, 3, 4].map(() => open(t, url)));
  const ids = await Promise.all(catalogs.flatMap((each) => [1, 2, 3].map(() => each.reserveProducerIds(1))));
  t.deepEqual(
    ids.sort((a, b) => a - b),
    [...ids.keys()],
  );
});

test('a black hole fails calls on both lanes, and they resume after it', async (t) => {
  const relay = await startRelay(t, await postgres.createDatabase());
  const lanes = [await open(t, relay.url), await open(t, relay.url, DIRECT)];
  relay.isCut = true;
  t.deepEqual(await Promise.all(lanes.map((lane) => isUnavailable(lane.allTopics()))), [true, true]);
  relay.isCut = false;
  for (const lane of lanes) await until(() => lane.allTopics());
});

test('a client that is cut off with the lock loses it, and its writes', async (t) => {
  const url = await postgres.createDatabase();
  const relay = await startRelay(t, url);
  const [cut, other] = [await open(t, relay.url), await open(t, url)];
  relay.cutAfter = 'insert into "topics"';
  const lost = isUnavailable(cut.createTopic(topic('lost', 'name')));
  await until(() => relay.isCut);
  t.like(await other.createTopic(topic('kept', 'name')), { id: 'kept' });
  t.true(await lost);
});

test("a write outwaits a long lock, reads do not wait, and the holder's sessions can be ended", async (t) => {
  const url = await postgres.createDatabase();
  const [writer, reader] = [await open(t, url), await open(t, url)];
  const holder = new pg.Client({ connectionString: url, application_name: 'varve-7' }).on('error', () => {});
  await holder.connect();
  await holder.query(BEGIN_WRITE);
  const write = writer.createTopic(topic('a'));
  const waited = "select from pg_stat_activity where wait_event = 'advisory' and now() - query_start > '6 s'";
  await until(async () => (await postgres.query(waited)).length > 0);
  t.deepEqual(await reader.allTopics(), []);
  await writer.endSessions(7);
  t.like(await write, { id: 'a' });
});

for (const mode of ['fast', 'immediate'] as const) {
  test.serial(`commits, notices and names survive a restart that is ${mode}`, async (t) => {
    const url = await postgres.createDatabase();
    let notices = 0;
    const grouped = spawnPostgresCatalog(url);
    t.teardown(() => grouped.close());
    const { epoch } = await grouped.joinCluster({ host: 'here', port: 1 });
    const direct = await open(t, url, { ...DIRECT, onNotice: () => notices++ });
    for (const lane of [grouped, direct]) await lane.fenceBy(epoch);
    t.true(await direct.flushFrame(epoch, 0, Buffer.of(0, 255)));
    await postgres.restart(mode, async () => {
      for (const lane of [grouped, direct]) t.true(await isUnavailable(lane.allTopics()));
    });
    await until(() => notices === 1);
    await until(() => grouped.postRequest({ type: 'seal' }));
    await until(() => notices === 2);
    t.deepEqual(await direct.journalFrames(epoch, 0, 1), [Uint8Array.of(0, 255)]);
    t.is((await postgres.query(`select from pg_stat_activity where application_name = 'varve-${epoch}'`)).length, 2);
  });
}
