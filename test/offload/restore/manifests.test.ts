import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import test from 'ava';
import fc from 'fast-check';
import { VarveError } from '../../../src/system/errors.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { flipBit } from '../../support/data-files.ts';
import { readValues } from '../../support/records.ts';
import { openSite } from './support.ts';

/** The manifests are the start, one for each of three values, and the stop. */
async function setUp(t) {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a', 'b', 'c');
  await first.stop();
  const keys = site.keys('manifests');
  const paths = keys.map((key) => join(site.folder, key));
  const read = (index) => JSON.parse(gunzipSync(readFileSync(paths[index])));
  const write = (index, manifest) => writeFileSync(paths[index], gzipSync(JSON.stringify(manifest)));
  return { site, first, keys, paths, read, write };
}

for (const [fault, harm] of [
  ['damaged', (path) => flipBit(path, 60)],
  ['missing', (path) => rmSync(path)],
]) {
  test(`a ${fault} manifest is never skipped, and the message says how far a restore can go`, async (t) => {
    const { site, first, keys, paths } = await setUp(t);
    harm(paths[3]);
    const { message } = await t.throwsAsync(site.restore());
    t.true(message.includes('manifests/000000000004') && message.includes(`--manifest ${keys[2]}`), message);
    // The failed restore has not locked the old directory out.
    await (await site.start({ dataDir: first.dataDir })).stop();
    await t.throwsAsync(site.restore({ manifest: keys[2] }), { message: /--take-over/ });
    const second = await site.startRestored({ manifest: keys[2], takeOver: true });
    await second.store('d');
    await second.stop();
    t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b', 'd']);
  });
}

test('a repeat stands in for a damaged manifest, and objects of other names are passed over', async (t) => {
  const { site, paths } = await setUp(t);
  for (const path of [paths[2], paths.at(-1)]) {
    copyFileSync(path, path.replace(/-\w+\.json/, '-ffffffffffffffff.json'));
    flipBit(path, 60);
  }
  writeFileSync(join(site.folder, 'manifests/README'), 'ours');
  t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b', 'c']);
});

test('a manifest that was edited or moved is found out', async (t) => {
  const { site, read, write } = await setUp(t);
  write(2, { ...read(2), changes: [] });
  await t.throwsAsync(site.restore(), { message: /000000000004.* does not follow from the one before/ });
  write(2, read(1));
  await t.throwsAsync(site.restore(), { message: /000000000003.* belongs under another key/ });
});

test('a manifest of a newer format is refused by name', async (t) => {
  const { site, write } = await setUp(t);
  write(4, { version: 99 });
  await t.throwsAsync(site.restore(), { message: /000000000005.* has format 99, and this Varve reads up to \d/ });
});

test('whatever a manifest holds, a restore takes it or names it', async (t) => {
  const { site, keys, read, write } = await setUp(t);
  const dataDir = await temporaryFolder(t);
  const original = read(1);
  const places = (node, path = []) =>
    Object.entries(node ?? {}).flatMap(([name, value]) => [
      [...path, name],
      ...(typeof value === 'object' ? places(value, [...path, name]) : []),
    ]);
  const edits = fc.asyncProperty(
    fc.constantFrom(...places(original)),
    fc.jsonValue({ maxDepth: 1 }),
    async (path, value) => {
      const edited = structuredClone(original);
      path.slice(0, -1).reduce((node, name) => node[name], edited)[path.at(-1)] = value;
      write(1, edited);
      await site.restore({ dataDir, dryRun: true, manifest: keys[1] }).catch((error) => {
        if (!(error instanceof VarveError && error.message.includes(keys[1]))) throw error;
      });
    },
  );
  await t.notThrowsAsync(fc.assert(edits, { seed: 4, numRuns: 80 }));
});
