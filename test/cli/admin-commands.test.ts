import test from 'ava';
import { VarveError } from '../../src/system/errors.ts';
import { freePort } from '../../tools/services/process.ts';
import { extent, startMockAdmin } from '../admin/mock-admin.ts';
import { fails, spawnVarve, varve } from './run.ts';

test.serial('offload passes on its topic and flags, and reports what moved', async (t) => {
  const { url, offloads } = await startMockAdmin(t);
  const { code, stdout } = await varve(t, 'offload', 'lake', '--evict', '--keep', '2MiB', '--admin', `${url}/`);
  t.is(code, 0);
  t.regex(stdout, /Archived 2 segments \(3\.0 MiB\).*\nEvicted 1 segment \(1\.5 KiB\)/);
  t.like(offloads, [{ topic: { name: 'lake' }, evict: true, keepBytes: 2 * 2 ** 20 }]);
});

test.serial("offload shows the broker's reason for a failure", async (t) => {
  const { url } = await startMockAdmin(t, {
    offload: () => Promise.reject(new VarveError('usage', 'The key is wrong.')),
  });
  await fails(t, varve(t, 'offload', '--admin', url), /^varve: The key is wrong\.\n/);
  await fails(t, varve(t, 'offload', '--keep', '1GiB', '--admin', url), /Add --evict/);
});

test.serial('offload fails when the broker stops before it is done', async (t) => {
  const { url, stop } = await startMockAdmin(t, { offload: () => new Promise(() => void stop()) });
  await fails(t, varve(t, 'offload', '--admin', url), /closed the connection/);
});

test.serial('segments prints a table, or JSON lines', async (t) => {
  const { url } = await startMockAdmin(t);
  const { stdout } = await spawnVarve(t, ['segments', 'lake'], { VARVE_ADMIN: new URL(url).host }).finished;
  t.deepEqual(stdout.replace(/ +/g, ' ').split('\n'), [
    'PARTITION OFFSETS SIZE TIER KEY',
    '0 0-9 2.0 KiB archive segments/0',
    '0 10-19 2.0 KiB archive segments/1',
    '',
  ]);
  const lines = await varve(t, 'segments', 'lake', '--json', '--admin', url);
  t.deepEqual(JSON.parse(lines.stdout.split('\n')[1]), extent(1));
});

test.serial('segments fails when its list breaks off', async (t) => {
  const { url } = await startMockAdmin(t, {
    async *extents() {
      for (let index = 0; index < 5000; index++) yield extent(index);
      throw new Error('the catalog closed');
    },
  });
  await fails(t, varve(t, 'segments', 'lake', '--admin', url), /closed the connection/);
});

test.serial('with no broker it says how to start one', async (t) => {
  await fails(
    t,
    varve(t, 'segments', 'lake', '--admin', `127.0.0.1:${await freePort()}`),
    /ECONNREFUSED.*varve serve.*--admin/,
  );
});

test.serial('help exits 0, and a mistyped command exits 1 with a suggestion', async (t) => {
  const help = await varve(t, 'serve', '--help');
  t.regex(help.stdout, /--segment-size <SIZE>[^]*64MiB[^]*VARVE_SEGMENT_SIZE/);
  const typo = await varve(t, 'ofload');
  t.regex(typo.stderr, /Did you mean offload/);
  t.deepEqual([help.code, typo.code], [0, 1]);
});
