import test, { type ExecutionContext } from 'ava';
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { openPostgresCatalog } from '../../src/catalog/postgres/index.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { CLAIMS, MANIFESTS, newKey, SEGMENTS } from '../../src/offload/object-keys.ts';
import { startPostgres } from '../../tools/services/postgres.ts';
import { VARVE_MAIN } from '../../tools/services/varve.ts';
import { fill } from '../catalog/samples.ts';

const postgres = await startPostgres();
test.after.always(() => postgres.stop());

/** An archive's manifests, which are all that a restore reads, and an empty database. */
async function prepare(t: ExecutionContext) {
  const folder = await mkdtemp(join(tmpdir(), 'varve-archive-'));
  t.teardown(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, MANIFESTS));
  const source = await openSqliteCatalog(':memory:');
  await fill(source);
  for (const id of [1, 2, 3]) await source.finishSegmentUpload(id, newKey(SEGMENTS, id, 'segment'), false);
  await source.logRun('stopped');
  // The samples' ids are one letter, which a restore takes for damage.
  const text = `${gunzipSync((await source.nextManifest())!.bytes)}`;
  const whole = text.replaceAll(/(?<="(id|topicId)":")\w(?=")/g, (letter) => letter.repeat(22));
  await writeFile(join(folder, newKey(MANIFESTS, 1, 'json.gz')), gzipSync(whole));
  await source.close();
  const url = await postgres.createDatabase();
  const args = [VARVE_MAIN, 'restore', '--catalog', url, '--archive', pathToFileURL(folder).href];
  const restore = (...more: string[]) => promisify(execFile)(process.execPath, [...args, ...more]);
  return { folder, url, restore };
}

test.serial('a restore builds a catalog, and refuses it once a gateway has joined', async (t) => {
  const { folder, url, restore } = await prepare(t);
  await restore('--dry-run');
  t.deepEqual(await postgres.query("select from pg_namespace where nspname = 'varve'", url), []);
  const { stdout } = await restore();
  t.regex(stdout, /^a +0 +0 +30$/m);
  t.false(stdout.includes(new URL(url).password));
  const catalog = await openPostgresCatalog(url);
  t.teardown(() => catalog.close());
  t.like(await catalog.brokerState(), { restore: 'clean', claim: 1 });
  await catalog.joinCluster({ host: 'here', port: 1 });
  t.regex(((await t.throwsAsync(restore('--take-over'))) as Error).message, /holds a cluster's catalog/);
  t.is((await readdir(join(folder, CLAIMS))).length, 1);
});

test.serial('a restore is refused beside another, and starts over where one was cut short', async (t) => {
  const { url, restore } = await prepare(t);
  const other = await openPostgresCatalog(url, { isRestore: true });
  await other.startRestore();
  await other.createTopic({ id: 'x', name: 'leftover', partitionCount: 1, configs: {} });
  await t.throwsAsync(restore(), { message: /another restore/ });
  await other.close();
  t.notRegex((await restore()).stdout, /leftover/);
});
