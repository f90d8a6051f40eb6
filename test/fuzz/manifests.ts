// Real manifests with values changed, through a restore's reader and into a catalog.
import assert from 'node:assert/strict';
import { gunzipSync, gzipSync } from 'node:zlib';
import { ARCHIVED_TABLES } from '../../src/catalog/tables.ts';
import { numberedObject } from '../../src/offload/object-keys.ts';
import { readManifest } from '../../src/offload/restore/read-manifest.ts';
import { applyManifest } from '../../src/offload/restore/restore.ts';
import { filesLike, fixtures, memoryCatalog } from './corpus.ts';
import { mutated, mutateJson } from './mutate.ts';
import { ensure, insist, type Run } from './run.ts';

const INPUTS_PER_CATALOG = 200;
const COUNTERS = ['leaderEpoch', 'nextProducerId', 'nextSegmentId'] as const;
const isTexts = (value) =>
  typeof value === 'object' && !Array.isArray(value) && Object.values(value).every((v) => typeof v === 'string');
const isTable = (value, width: number) => value.every((row) => row.length === width && row.every(Number.isFinite));

/** What a start and a first Produce take from the catalog on trust. */
async function checkCatalog({ catalog, sqlite }: Awaited<ReturnType<typeof memoryCatalog>>) {
  const state = await catalog.brokerState();
  for (const name of COUNTERS) ensure(Number.isSafeInteger(state[name]) && state[name] >= 0, name);
  ensure(Number.isFinite(state.horizonMs));
  for (const { id, partitionCount } of await catalog.allTopics()) {
    assert.match(id, /^[\w-]{22}$/);
    ensure(partitionCount > 0 && partitionCount < 2 ** 31);
  }
  const json = (query: string) =>
    sqlite
      .prepare(query)
      .pluck()
      .all()
      .map((text: string) => JSON.parse(text));
  ensure(json('select body from configs union all select configs from topics').every(isTexts));
  ensure(json('select batches from producers').every((batches) => isTable(batches, 4)));
  ensure(json('select cleaning from partitions where cleaning is not null').every(({ passes }) => isTable(passes, 2)));
  assert.equal(sqlite.prepare(FRACTIONS).pluck().get(), undefined);
}

/** PostgreSQL would refuse these. */
const FRACTIONS = Object.entries(ARCHIVED_TABLES)
  .flatMap(([table, { columns }]) =>
    columns
      .filter(({ isText, name }) => !isText && !/(Ms|Timestamp)$/.test(name))
      .map(({ name }) => `select '${table}.${name}' from ${table} where "${name}" <> round("${name}")`),
  )
  .join(' union all ');

function broken({ dice }: Run, text: Buffer) {
  const kind = dice.below(20);
  if (kind === 0) return { bytes: mutated(dice, gzipSync(text)), shown: 'damaged gzip' };
  let changed = mutated(dice, text);
  let shown = changed.toString();
  if (kind > 1) {
    const json = JSON.parse(text.toString());
    json.changes = [dice.oneOf(json.changes)];
    mutateJson(dice, kind === 2 ? json : json.changes);
    [changed, shown] = [Buffer.from(JSON.stringify(json)), JSON.stringify(json.changes) ?? ''];
  }
  return { bytes: gzipSync(changed, { level: 1 }), shown };
}

export async function fuzzManifests(run: Run, count: number): Promise<void> {
  const read = (key: string, bytes: Buffer) =>
    readManifest({ get: async () => bytes }, numberedObject({ key, sizeBytes: bytes.length } as never));
  for (let done = 0; done < count;) {
    const corpus = filesLike(/manifests\/.*gz$/, run.dice.oneOf(fixtures)).map(({ name, bytes }) => ({
      ...{ key: name.slice(name.indexOf('manifests/')), bytes, text: gunzipSync(bytes) },
    }));
    const opened = await memoryCatalog();
    const { catalog } = opened;
    await catalog.startRestore();
    for (const { key, bytes } of corpus) await applyManifest(catalog, await read(key, bytes));
    let isSound = true;
    for (const end = Math.min(count, done + INPUTS_PER_CATALOG); done < end && isSound; done++) {
      const { key, text } = run.dice.oneOf(corpus);
      const { bytes, shown } = broken(run, text);
      await run.attempt(shown, async () => {
        await applyManifest(catalog, { ...(await read(key, bytes)), sequence: 1000 + done, key: `${done}` });
        isSound = false;
        await insist(() => checkCatalog(opened));
        isSound = true;
      });
    }
    await catalog.close();
  }
}
