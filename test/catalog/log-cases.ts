import type { Cases } from './contract.ts';
import { extent, fill, FIRST, publish, seal, topic } from './samples.ts';

const PRODUCER = { ...FIRST, epoch: 0, writtenAtMs: 50, transactionStart: -1, coordinatorEpoch: -1, batches: [] };

export const logCases: Cases = {
  async 'topics are found by id and name, and sort by their bytes'(t, catalog) {
    const all = [topic('1', 'B'), topic('2', 'a-z'), topic('3', 'a.b', { 'retention.ms': '1' })];
    await Promise.all(all.map((each) => catalog.createTopic(each)));
    t.deepEqual(await catalog.createTopic(topic('4', 'a_b')), all[2]);
    t.deepEqual(await catalog.allTopics(), all);
    t.deepEqual(await catalog.topicsFrom('a', 1), [all[1]]);
    t.is(await catalog.topicLike('b'), undefined);
    t.is(await catalog.growTopic('1', 5), 2);
    t.true(await catalog.configureTopic('1', { x: 'y' }));
    t.like(await catalog.topicById('1'), { partitionCount: 5, configs: { x: 'y' } });
    t.deepEqual([await catalog.deleteTopic('1'), await catalog.deleteTopic('1')], [true, false]);
    t.true(await catalog.wasTopicDeleted('1'));
  },

  async 'topics are created, found, listed and deleted in bulk, with a change for each'(t, catalog) {
    await catalog.brokerState();
    const made = [topic('1', 'b'), topic('2', 'a.b', { x: '"\\\0é' }), topic('3', 'C')];
    const results = await catalog.createTopics([...made, topic('4', 'a_b'), topic('5', 'b')]);
    t.deepEqual(results, [null, null, null, made[1], made[0]]);
    t.deepEqual(
      [await catalog.topicsLike(['a_b', 'z']), await catalog.topicsByIds(['4', '3'])],
      [[made[1]], [made[2]]],
    );
    const pages = await Promise.all(['', 'a.b', 'b'].map((after) => catalog.topicListing(after, 2)));
    t.deepEqual(pages, ['3 2 C 2 2 a.b', '1 2 b', '']);
    t.deepEqual((await catalog.deleteTopics(['1', '3', '3', '4'])).sort(), ['1', '3']);
    const changes = (await publish(catalog)).flatMap((manifest) => manifest.changes);
    t.deepEqual(
      changes.slice(0, 3),
      made.map((each) => ({ type: 'topic', topic: each })),
    );
    t.deepEqual([changes.length, await catalog.allTopics()], [5, [made[1]]]);
  },

  async 'the look for cleanup goes through the topics that hold records, in pages'(t, catalog) {
    await catalog.brokerState();
    const keyed = { 'cleanup.policy': 'compact' };
    await catalog.createTopics([topic('a'), topic('b', 'b', keyed), topic('c'), topic('empty', 'empty', keyed)]);
    const extents = ['a', 'b', 'c'].map((topicId, at) => extent(1, 0, 10 + at, { topicId }));
    await catalog.commitSeal(seal(1, extents), 0);
    const look = async (after: string, wanted) => {
      const { found, next } = await catalog.topicsWithCleanup(after, 1, wanted);
      return `${found
        .map(({ topic }) => topic.id)
        .sort()
        .join()} then ${next}`;
    };
    const all = { compactAll: true };
    t.is(await look('', { compactAll: false }), 'b then b');
    t.deepEqual([await look('', all), await look('b', all)], ['a,b then b', 'c then undefined']);
    t.is(await look('', { limits: undefined }), ' then b');
    t.is(await look('', { limits: { oldestMs: 11, largestBytes: Infinity } }), 'a then b');
    const { found } = await catalog.topicsWithCleanup('b', 1, { limits: { oldestMs: 0, largestBytes: 99 } });
    t.deepEqual(found, [{ topic: topic('c'), oldestMs: 12, largestBytes: 100 }]);
  },

  async 'a name may hold any character'(t, catalog) {
    const names = ['\0', '\0\u0001', '\u0001', '\u0001\u0001\u0002', '$1?', "'\\", 'é', '😀'];
    for (const name of names) await catalog.replaceConfigs({ kind: 'group', name }, { name: `${name}\ud800` });
    t.deepEqual(await catalog.configuredNames('group'), names);
    t.deepEqual(
      await catalog.configsOfKind('group'),
      names.map((name) => [name, { name: `${name}\ud800` }]),
    );
    for (const name of names) t.deepEqual(await catalog.configsOf({ kind: 'group', name }), { name: `${name}\ud800` });
    t.is(await catalog.topicLike('\ud800\0'), undefined);
  },

  async 'numbers at and beyond the ends of 64 bits are stored and compared'(t, catalog) {
    await fill(catalog);
    const ends = [extent(4, 30, 40, { maxTimestamp: 2 ** 63 }), extent(4, 40, 50, { maxTimestamp: -(2 ** 63) })];
    await catalog.commitSeal(seal(4, ends), -Infinity);
    t.like(await catalog.extentsFrom(FIRST, { offset: 30.25 }, 9), ends);
    t.is((await catalog.extentsFrom(FIRST, { offset: -Infinity, timestamp: 2 ** 63 }, 9)).length, 1);
    t.deepEqual(await catalog.extentsFrom(FIRST, { offset: Infinity }, 9), []);
    t.like(await catalog.partitionRanges(['a']), [{ endOffset: 50 }]);
  },

  async 'calls take effect in order, and those that wait together fail together'(t, catalog) {
    const reserve = () => catalog.reserveProducerIds(10);
    t.deepEqual(await Promise.all([reserve(), reserve()]), [0, 10]);
    const group = await Promise.allSettled([reserve(), catalog.beginUpload('k'), catalog.beginUpload('k')]);
    t.true(group.every(({ status }) => status === 'rejected'));
    t.is(await reserve(), 20);
  },

  async 'a seal is recorded once, with its producers and aborted transactions'(t, catalog) {
    await fill(catalog);
    const producers = [
      { ...PRODUCER, producerId: 2 ** 40, transactionStart: 35 },
      { ...PRODUCER, producerId: 1 },
    ];
    const aborted = [{ ...FIRST, producerId: 1, firstOffset: 31, markerOffset: 33, stableOffset: 34 }];
    const epochs = [{ ...FIRST, epoch: 3, startOffset: 30 }];
    const fourth = seal(4, [extent(4, 30, 40)], { producers, aborted, epochs });
    for (const each of [fourth, fourth]) await catalog.commitSeal(each, 0, 400);
    await catalog.expireProducers(51);
    const [state] = await catalog.partitionStates('a', [0, 1]);
    t.deepEqual(state, {
      startOffset: 0,
      endOffset: 40,
      abortedEnd: 34,
      epochStarts: epochs,
      producers: [producers[0]],
    });
    const across = await catalog.statesOf([{ ...FIRST, topicId: 'unknown' }, FIRST, { ...FIRST, partition: 9 }]);
    t.like(across, [{ endOffset: 0, producers: [] }, state, { endOffset: 0, epochStarts: [] }]);
    t.like(await catalog.openTransactions(), [{ ...FIRST, producerId: 2 ** 40, transactionStart: 35 }]);
    t.deepEqual(await catalog.markedSince(51), []);
    t.deepEqual(
      (await catalog.extentsSince(FIRST, 0)).map(({ endOffset }) => endOffset),
      [10, 20, 30, 40],
    );
    t.deepEqual(await catalog.abortedWithin(FIRST, 0, 32), aborted);
    t.is(await catalog.sealedStableOffset(FIRST), 35);
    t.deepEqual(await catalog.sealedBacklog(), { segments: 4, sizeBytes: 4000, sinceMs: 400 });
    t.deepEqual(await catalog.sealedSizes(['a']), [{ ...FIRST, sizeBytes: 400, endOffset: 40 }]);
    t.deepEqual(await catalog.holdersAmong('a', [4, 5]), [4]);
  },

  async 'trims and rewrites replace extents'(t, catalog) {
    await fill(catalog);
    await catalog.trimPartition(FIRST, 10);
    t.is(await catalog.sealedBytes(FIRST), 200);
    const cleaning = { ...FIRST, passes: [], dueAtMs: 7 };
    await catalog.commitRewrite({
      segments: seal(4, []).segments,
      extents: [extent(4, 10, 30)],
      cleanings: [cleaning],
    });
    t.deepEqual(await catalog.sealedPartitions('a'), [{ ...cleaning, startOffset: 10, endOffset: 30 }]);
    t.deepEqual(await catalog.countLiveSegments(), { count: 1 });
    t.like(await catalog.extentsIn(4), [{ topic: 'a', startOffset: 10 }]);
    t.like(await catalog.liveSegments([0, Infinity], 9), [{ id: 4, local: true, key: null }]);
  },

  async 'a repair finds gaps, adopts segments and fences clients'(t, catalog) {
    await fill(catalog);
    await catalog.adoptSeal(seal(4, [extent(4, 35, 40)]));
    const start = { topicId: '', partition: 0, endOffset: 0 };
    const gaps = [{ topic: 'a', partition: 0, baseOffset: 30, endOffset: 35 }];
    t.deepEqual(await catalog.gapsBefore('extents', start, 4), { gaps, next: { ...FIRST, endOffset: 40 } });
    t.deepEqual((await catalog.gapsBefore('partitions', start, 4)).gaps, []);
    await catalog.fenceClients();
    t.like(await catalog.brokerState(), { restore: 'unclean', leaderEpoch: 1 });
  },
};
