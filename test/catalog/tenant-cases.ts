import type { Catalog } from '../../src/catalog/catalog.ts';
import type { Cases } from './contract.ts';
import { extent, FIRST, publish, seal, topic } from './samples.ts';

const TENANT = { kind: 'tenant', name: 'x' } as const;
const NAMESPACE = { kind: 'namespace', name: 'x.y' } as const;
const ROOM = { tenant: 'x', maxCount: 9 };

const inside = (id: string) => ({ ...topic(id, `x.y.${id}`), namespace: 'x.y' });

async function addNamespace(catalog: Catalog, limits = {}) {
  const entry = { id: 'n', ...limits };
  await catalog.addTenancyEntry(TENANT, { id: 't' }, { maxCount: 9 });
  await catalog.addTenancyEntry(NAMESPACE, entry, ROOM);
  return entry;
}

const usageOf = async (catalog: Catalog) => Object.values((await catalog.namespaceUsage(['x.y']))[0]);

export const tenantCases: Cases = {
  async 'a tenant holds its members and namespaces, and goes only without them'(t, catalog) {
    const member = { kind: 'member', name: 'User:a' } as const;
    t.is(await catalog.addTenancyEntry(NAMESPACE, { id: 'n' }, ROOM), 'no tenant');
    await addNamespace(catalog);
    t.is(await catalog.addTenancyEntry({ ...TENANT, name: 'z' }, { id: 'z' }, { maxCount: 1 }), 'too many');
    const joins = ['x', 'x', 'z'].map((tenant) => catalog.addTenancyEntry(member, { tenant }, ROOM));
    t.deepEqual(await Promise.all(joins), ['done', 'done', 'taken']);
    await catalog.createTopics([inside('a')]);
    t.is(await catalog.removeIfEmpty(NAMESPACE), 'occupied');
    await catalog.deleteTopic('a');
    await catalog.replaceConfigs(member, {});
    t.is(await catalog.removeIfEmpty(TENANT), 'occupied');
    t.deepEqual([await catalog.removeIfEmpty(NAMESPACE), await catalog.removeIfEmpty(NAMESPACE)], ['done', 'missing']);
    t.like((await catalog.createTopics([inside('b')]))[0], {
      refusal: 'The namespace x.y has just been deleted.',
    });
    await catalog.addTenancyEntry(member, { tenant: 'x' }, ROOM);
    t.is(await catalog.removeIfEmpty(TENANT), 'occupied');
  },

  async "a namespace's limits hold against calls that share a transaction"(t, catalog) {
    const entry = await addNamespace(catalog, { maxTopics: '2', maxPartitions: '5' });
    await catalog.createTopic(topic('old', 'x.y.old'));
    const made = (await Promise.all([['a'], ['b', 'c']].map((ids) => catalog.createTopics(ids.map(inside))))).flat();
    t.deepEqual(
      made.map((each) => each !== null && 'refusal' in each),
      [false, false, true],
    );
    t.like(await catalog.createTopics([{ ...inside('a'), id: 'again' }]), [{ id: 'a' }]);
    const [first, second] = await Promise.all([catalog.growTopicUnder('a', 3), catalog.growTopicUnder('b', 3)]);
    t.is(first, 2);
    t.regex(second.refusal, /limits its partitions to 5: it has 5, and this adds 1/);
    t.regex((await catalog.adoptTopics('x.y', ['old'], entry)).refusal, /limits its topics to 2/);
    t.is(await catalog.namespaceRefusal('x.y', { sizeBytes: 1 }), undefined);
  },

  async "a namespace's usage follows adoptions, seals, rewrites, trims and deletions"(t, catalog) {
    await catalog.brokerState();
    await catalog.createTopics([topic('a', 'x.y.a'), topic('near', 'x.y-.a')]);
    await catalog.commitSeal(seal(1, [extent(1, 0, 10)]), 0);
    const entry = await addNamespace(catalog);
    t.deepEqual(await catalog.outsidersOf('x.y', '', 9), [topic('a', 'x.y.a')]);
    t.deepEqual(await catalog.outsidersOf('x.y', 'x.y.a', 9), []);
    t.deepEqual(await usageOf(catalog), [0, 0, 0]);
    t.regex((await catalog.adoptTopics('x.y', ['a'], { id: 'other' })).refusal, /has just been changed/);
    const adopted = [{ ...topic('a', 'x.y.a'), namespace: 'x.y' }];
    for (const ids of [['a', 'near', 'gone'], ['a']])
      t.deepEqual(await catalog.adoptTopics('x.y', ids, entry), adopted);
    t.deepEqual(await catalog.outsidersOf('x.y', '', 9), []);
    t.deepEqual(await usageOf(catalog), [1, 2, 100]);
    await catalog.commitSeal(seal(2, [extent(2, 10, 20), extent(2, 0, 5, { topicId: 'near' })]), 0);
    await catalog.commitSeal(seal(3, [extent(3, 20, 30)]), 0);
    await catalog.configureTopic('a', { x: 'y' });
    t.deepEqual(await usageOf(catalog), [1, 2, 300]);
    await catalog.commitRewrite({ ...seal(4, [extent(4, 0, 20, { sizeBytes: 70 })]), cleanings: [] });
    t.deepEqual(await usageOf(catalog), [1, 2, 170]);
    await catalog.trimPartition(FIRST, 25);
    t.deepEqual(await usageOf(catalog), [1, 2, 100]);

    // A follower that starts over at a checkpoint counts afresh.
    await publish(catalog);
    await catalog.logCheckpoint(0);
    const manifests = await publish(catalog);
    await catalog.stageChanges(
      0,
      manifests.flatMap(({ changes }) => changes),
    );
    await catalog.followStaged('own', manifests);
    t.deepEqual(await usageOf(catalog), [1, 2, 100]);
    await catalog.deleteTopic('a');
    t.deepEqual(await usageOf(catalog), [0, 0, 0]);
  },
};
