import type { Cases } from './contract.ts';
import { extent, fill, FIRST, publish, seal, topic } from './samples.ts';

const idsOf = (rows: { id: number }[]) => rows.map(({ id }) => id).sort();
const archive = { url: 's3://old', endpoint: null };

export const archiveCases: Cases = {
  async 'the partitions of all topics are counted'(t, catalog) {
    t.is(await catalog.partitionTotal(), 0);
    for (const id of 'ab') await catalog.createTopic({ ...topic(id), partitionCount: 3 });
    t.is(await catalog.partitionTotal(), 6);
  },

  async 'a segment is evicted only once it is published'(t, catalog) {
    await fill(catalog);
    t.deepEqual(await catalog.segmentsToEvict({ keepBytes: 0 }), []);
    await publish(catalog);
    t.deepEqual(idsOf(await catalog.segmentsToEvict({ keepBytes: 1000, topicId: 'a' })), [1, 2]);
    await catalog.finishEviction([1, 2]);
    t.deepEqual(await catalog.localAmong([1, 2, 3]), [3]);
    t.deepEqual(await catalog.segmentPlace(1), { key: 'segments/1', local: false });
    t.deepEqual(await catalog.summarizePartition(FIRST), { maxTimestamp: 30, archivedEnd: 30, evictedEnd: 20 });
    await catalog.markSegment(2, { pinned: 1 });
    t.deepEqual(idsOf(await catalog.segmentsToFetch(9)), [2]);
    t.like(await catalog.neededManifests(0, 9), [{ sequence: 1, key: 'manifests/1' }]);
    t.is(await catalog.unknownManifest(1, ['manifests/1', 'other']), 'other');
    t.deepEqual(await catalog.unknownObjects([1, 9].map((id) => ({ id, key: `segments/${id}` }))), ['segments/9']);
  },

  async 'an empty segment is due for deletion once its retirement is published'(t, catalog) {
    await fill(catalog);
    await catalog.trimPartition(FIRST, 10);
    await publish(catalog);
    const needed = { segmentPrefix: 'segments/', uploading: [], base: 1, basePrefix: 'manifests/1' };
    t.deepEqual(await catalog.retireUnused(needed), { segmentIds: [1], keys: ['segments/1'] });
    t.deepEqual(await catalog.garbageDue(Infinity), []);
    await publish(catalog);
    t.deepEqual(await catalog.garbageDue(5000), ['segments/1']);
    await catalog.forgetGarbage(['segments/1']);
    t.deepEqual(await catalog.garbageDue(5000), []);
  },

  async 'old runs are offered for merging, and holed segments for reclaiming'(t, catalog) {
    await fill(catalog);
    await publish(catalog);
    await catalog.settleSegments([3]);
    const rule = { maxRuns: 9, minRuns: 2, writtenByMs: 1000, settledBytes: 1000 };
    t.deepEqual(await catalog.segmentsToMerge(0, rule), { ids: [1, 2], level: 0, run: 1 });
    t.like(await catalog.extentsHeldBy([1, 2], { ...FIRST, endOffset: 10 }, 9), [{ segmentId: 2, passes: [] }]);
    await catalog.trimPartition(FIRST, 5);
    await catalog.dateHoles(100);
    const reclaim = { holedByMs: 100, isMostlyDead: true, limit: 9 };
    t.like(await catalog.segmentsToReclaim(reclaim), { ids: [1] });
    await catalog.postponeReclaim([1], 101);
    t.is(await catalog.segmentsToReclaim(reclaim), undefined);
  },

  async 'a checkpoint alone restores the catalog'(t, catalog) {
    await fill(catalog);
    await catalog.logRun('started');
    await publish(catalog);
    t.false(await catalog.logCheckpointIfDue(1, Infinity));
    await catalog.logCheckpoint(1);
    const manifests = await publish(catalog);
    const before = await catalog.extentsFrom(FIRST, { offset: 0 }, 9);
    await catalog.startRestore();
    t.deepEqual(await catalog.allTopics(), []);
    for (const manifest of manifests) await catalog.applyManifest(manifest);
    const taken = { archive, claim: 1, claimKey: 'claims/1', restore: 'clean' as const };
    t.like(await catalog.finishRestore({ ...taken, otherKeys: ['manifests/1'] }), { ...taken, nextSegmentId: 4 });
    t.deepEqual(
      await catalog.extentsFrom(FIRST, { offset: 0 }, 9),
      before.map((each) => ({ ...each, local: false })),
    );
  },

  async 'a checkpoint in steps holds the catalog as of its start, whatever is written between them'(t, catalog) {
    await fill(catalog);
    for (const id of 'bcd') await catalog.createTopic(topic(id));
    await publish(catalog);
    const rowsIn = (manifests) =>
      manifests.flatMap(({ changes }) => changes).flatMap(({ table, rows = [] }) => rows.map((row) => [table, row]));
    await catalog.logCheckpoint(1);
    const expected = rowsIn(await publish(catalog));
    await catalog.createTopic(topic('gone'));
    // On PostgreSQL it cannot begin in one group with another change.
    await Promise.all([catalog.deleteTopic('gone'), catalog.logCheckpointIfDue(2 ** 40, 0, 2)]);
    await publish(catalog).then(() => catalog.logCheckpointIfDue(2 ** 40, 0, 2));
    const changes = [
      () => catalog.deleteTopic('d'),
      () => catalog.createTopic(topic('e')),
      () => catalog.commitSeal(seal(4, [extent(4, 30, 40)]), 0),
      () => catalog.trimPartition(FIRST, 15),
      () => catalog.commitRewrite({ segments: seal(5, []).segments, extents: [extent(5, 15, 40)], cleanings: [] }),
    ];
    for (const change of changes) await change().then(() => catalog.logCheckpointIfDue(2, Infinity));
    const manifests = [];
    for (let step = 0; step < 20; step++) manifests.push(...(await publish(catalog)));
    t.deepEqual(rowsIn(manifests), expected);
    t.deepEqual(
      manifests.map((each) => each.changes.at(-1).type),
      ['checkpoint-end', 'rewrite'],
    );
    t.like(await catalog.archiveProgress(), { newest: { base: manifests[0].sequence } });
  },

  async 'a follower takes changes in, and starts over from staged ones'(t, catalog) {
    const manifest = { clusterId: 'c', claim: 0, sequence: 1, hash: 'h', key: 'k', base: 1 };
    t.like(await catalog.follow([{ type: 'topic', topic: topic('a') }], [manifest]), { changed: [topic('a')] });
    await catalog.stageChanges(0, [{ type: 'topic', topic: topic('b') }]);
    t.like(await catalog.followStaged('own', [manifest]), { changed: [topic('b')], deleted: [topic('a')] });
    t.deepEqual(await catalog.forgetOwnPast(), []);
  },

  async 'a move knows what is left to copy'(t, catalog) {
    await fill(catalog);
    await publish(catalog);
    await catalog.updateBrokerState({ archive });
    const to = { url: 's3://new', endpoint: null };
    await catalog.setMove({ from: archive, to, fromProfile: null, isSwitched: false, faultCount: 0 });
    t.is(await catalog.beginCopy('segments/1'), undefined);
    await catalog.finishCopy('segments/1', 'whole', 1000);
    t.deepEqual(idsOf(await catalog.segmentsToCopy(0, 9)), [2, 3]);
    t.deepEqual(await catalog.leftToCopy(), { segments: 2, sizeBytes: 2000 });
    t.like(await catalog.manifestsToCopy(1), [{ key: 'manifests/1' }]);
    t.is(await catalog.reopenLostCopies({ after: '', last: 'z' }, []), 1);
    t.like(await catalog.switchArchive(), { isSwitched: true, faultCount: 0 });
  },
};
