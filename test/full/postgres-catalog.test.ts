import test from 'ava';
import fc from 'fast-check';
import type { Catalog } from '../../src/catalog/catalog.ts';
import { openPostgresCatalog } from '../../src/catalog/postgres/index.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { startPostgres } from '../../tools/services/postgres.ts';
import { catalogContract } from '../catalog/contract.ts';
import { extent, publish, seal, topic } from '../catalog/samples.ts';

const postgres = await startPostgres();
// Its own order of text differs from that of bytes.
const url = await postgres.createDatabase("template template0 locale_provider icu icu_locale 'en'");
test.after.always(() => postgres.stop());

async function openEmpty(): Promise<Catalog> {
  await postgres.query('drop schema if exists varve cascade', url);
  return openPostgresCatalog(url);
}

catalogContract(test, openEmpty);

const IDS = ['a', 'B', 'c'];
const step = fc.record({
  kind: fc.constantFrom(
    'create',
    'seal',
    'seal',
    'seal',
    'trim',
    'rewrite',
    'delete',
    'configs',
    'publish',
    'evict',
    'checkpoint',
  ),
  topicId: fc.constantFrom(...IDS),
  partition: fc.nat(1),
  count: fc.integer({ min: 1, max: 20 }),
  maxTimestamp: fc.oneof(fc.maxSafeInteger(), fc.constantFrom(-1, 2 ** 63, 2 ** 60 + 2 ** 20)),
  name: fc.string({ unit: 'binary-ascii', maxLength: 3 }),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

async function take(catalog: Catalog, { kind, topicId, partition, count, maxTimestamp, name }: Step): Promise<unknown> {
  const id = { topicId, partition };
  const { endOffset: end, startOffset } = (await catalog.partitionStates(topicId, [partition]))[0]!;
  const next = (await catalog.brokerState()).nextSegmentId;
  const piece = (from: number, to: number) => extent(next, from, to, { ...id, maxTimestamp, sizeBytes: count });
  switch (kind) {
    case 'create':
      return (await catalog.wasTopicDeleted(topicId)) || catalog.createTopic(topic(topicId));
    case 'seal': {
      const aborted = [{ ...id, producerId: count, firstOffset: end, markerOffset: end + 1, stableOffset: end + 2 }];
      return catalog.commitSeal(seal(next, [piece(end, end + 2), piece(end + 2, end + 2 + count)], { aborted }), 0);
    }
    case 'trim':
      return catalog.trimPartition(id, Math.min(end, startOffset + count));
    case 'rewrite':
      return catalog.commitRewrite({ segments: seal(next, []).segments, extents: [piece(0, end)], cleanings: [] });
    case 'delete':
      return count < 8 && catalog.deleteTopic(topicId);
    case 'configs':
      return catalog.replaceConfigs({ kind: 'group', name }, count < 5 ? {} : { name });
    case 'publish':
      return publish(catalog);
    case 'evict':
      return catalog.finishEviction((await catalog.segmentsToEvict({ keepBytes: count * 100 })).map((each) => each.id));
    default:
      return catalog.logCheckpoint(count);
  }
}

async function history(catalog: Catalog, steps: Step[]): Promise<unknown[]> {
  await catalog.updateBrokerState({ clusterId: 'same' });
  const results: unknown[] = [await catalog.createTopic(topic('a')), await catalog.createTopic(topic('B'))];
  for (const each of steps) {
    results.push(await take(catalog, each));
    const reads = [
      catalog.extentsFrom(each, { offset: each.count }, 99),
      catalog.summarizePartition(each),
      catalog.abortedWithin(each, 0, each.count),
      catalog.sealedBacklog(),
      catalog.configuredNames('group'),
    ];
    results.push(await Promise.all(reads));
  }
  // A checkpoint holds every archived row.
  results.push(await catalog.logCheckpoint(1), await publish(catalog));
  await catalog.close();
  return results;
}

test.serial('random changes give the same results and the same manifests as on SQLite', async (t) => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 60 }), async (steps) => {
    const expected = await history(await openSqliteCatalog(':memory:'), steps);
    t.deepEqual(await history(await openEmpty(), steps), expected);
  });
  await fc.assert(property, { seed: 5, numRuns: 6, endOnFailure: true });
});
