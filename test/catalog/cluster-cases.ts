import type { Catalog } from '../../src/catalog/catalog.ts';
import { SLOT_COUNT } from '../../src/catalog/cluster-rows.ts';
import type { Cases } from './contract.ts';
import { extent, FIRST, seal, topic } from './samples.ts';

/** Gateways 1 and 2 join, and the catalog writes as the first. */
export async function joinTwo(catalog: Catalog): Promise<void> {
  await catalog.brokerState();
  for (const port of [1, 2]) await catalog.joinCluster({ host: 'here', port });
  await catalog.fenceBy(1);
}

export const clusterCases: Cases = {
  async 'a fenced gateway may read, and neither write nor flush'(t, catalog) {
    await joinTwo(catalog);
    await catalog.fenceGateway(1);
    await t.throwsAsync(catalog.createTopic(topic('a')), { message: /fenced/ });
    t.deepEqual(await catalog.allTopics(), []);
    const late = catalog.createTopic(topic('a'));
    await Promise.all([catalog.fenceBy(2), t.throwsAsync(late, { message: /fenced/ })]);
    t.false(await catalog.flushFrame(1, 0, Buffer.of(1)));
    await catalog.endSessions(99);
    t.like(await catalog.inherit(1), { epoch: 1, state: 'fenced' });
    await catalog.releaseGateway(1);
    t.true((await catalog.clusterView()).slots.every(({ owner }) => owner === 2));
  },

  async 'a journal keeps its bytes until they are sealed'(t, catalog) {
    await joinTwo(catalog);
    await catalog.createTopic(topic('a'));
    const frame = Uint8Array.from({ length: 256 }, (_, at) => at);
    for (const position of [0, 0, 256]) t.true(await catalog.flushFrame(1, position, Buffer.from(frame)));
    t.deepEqual(await catalog.journalFrames(1, 0, 1000), [frame, frame]);
    const id = await catalog.drawSegmentId();
    await catalog.beginSealUpload('segments/1');
    await catalog.commitGatewaySeal(1, seal(id, [extent(id, 0, 10)], { journalPosition: 256 }), 0, ['segments/0']);
    t.deepEqual(await catalog.journalFrames(1, 0, 1000), [frame]);
    await catalog.flushFrame(1, 0, Buffer.from('It lands after its seal.'));
    await catalog.tidyCluster();
    t.deepEqual(await catalog.journalFrames(1, 0, 1000), [frame]);
  },

  async "the hand-over of a deleted topic's slot does not pass the partition that has its id by now"(t, catalog) {
    await joinTwo(catalog);
    const moved = async () => (await catalog.clusterView()).slots.slice(SLOT_COUNT);
    await catalog.aimPartition({ topicId: 'deleted', partition: 0 }, 0, 2);
    const sealed = await moved();
    await catalog.tidyCluster();
    await catalog.aimPartition({ topicId: 'other', partition: 0 }, 0, 2);
    await catalog.passSlots(sealed);
    t.like(await moved(), [{ id: sealed[0].id, topicId: 'other', owner: 1 }]);
  },

  async 'a gateway that has begun to leave does not serve again'(t, catalog) {
    await joinTwo(catalog);
    await catalog.setGatewayState('leaving');
    await catalog.setGatewayState('serving');
    t.like((await catalog.clusterView()).gateways, [{ state: 'leaving' }, { state: 'serving' }]);
  },

  async 'a stranded gateway is given no slots, and is fenced only while it is stranded'(t, catalog) {
    await joinTwo(catalog);
    await catalog.joinCluster({ host: 'here', port: 3 }, 0, 0, true);
    t.false(await catalog.fenceStranded(1));
    await catalog.setStranded(true);
    t.deepEqual((await catalog.clusterView()).stranded, [3, 1]);
    await catalog.fenceBy(2);
    t.true(await catalog.fenceStranded(1));
    await catalog.releaseGateway(1);
    const { stranded, slots } = await catalog.clusterView();
    t.deepEqual([stranded, new Set(slots.map(({ owner }) => owner))], [[3], new Set([2])]);
  },

  async 'no restore starts where a gateway has joined'(t, catalog) {
    await catalog.refuseIfJoined();
    await joinTwo(catalog);
    await t.throwsAsync(catalog.startRestore(), { message: /never overwrites/ });
  },

  async 'slots pass to their targets'(t, catalog) {
    await joinTwo(catalog);
    await catalog.aimSlots([{ id: 0, owner: 1, target: 2 }]);
    t.true(await catalog.aimPartition(FIRST, 1, 2));
    await catalog.passSlots((await catalog.clusterView()).slots.filter(({ target }) => target === 2));
    await catalog.holdStewardship(true);
    const { slots, steward } = await catalog.clusterView();
    t.deepEqual([steward, slots.filter(({ owner }) => owner === 2).map(({ id }) => id)], [1, [0, SLOT_COUNT]]);
    await catalog.tidyCluster();
    t.is((await catalog.clusterView()).slots.length, SLOT_COUNT);
    t.false(await catalog.setGatewayState('leaving'));
  },

  async 'gateways hear of each other and of changes'(t, catalog) {
    await joinTwo(catalog);
    const archive = { url: 's3://first', endpoint: null };
    for (const url of [archive.url, 's3://second'])
      t.deepEqual(await catalog.adoptClusterArchive({ ...archive, url }), archive);
    const seen = await catalog.postRequest({ type: 'seal' });
    await catalog.createTopic(topic('a'));
    t.like(await catalog.newsAfter(seen), { topics: [topic('a')], seen: seen + 1 });
    const totals = { archivedSegments: 1, archivedBytes: 2, evictedSegments: 3, evictedBytes: 4 };
    await catalog.beat({ epoch: 1, beat: 7, seen, done: seen, horizonMs: 9 }, { loads: {}, totals });
    t.like(
      (await catalog.listen()).pulses.find(({ epoch }) => epoch === 1),
      { beat: 7, stands: true },
    );
    t.like((await catalog.gatewayReports()).get(1), { totals });
  },
};
