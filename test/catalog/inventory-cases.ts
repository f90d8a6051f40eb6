import type { Cases } from './contract.ts';
import { extent, publish, seal, topic } from './samples.ts';

export const inventoryCases: Cases = {
  async 'a search for topics looks at a bounded span of names, and says where to go on'(t, catalog) {
    t.deepEqual(await catalog.topicTotals(), { topicCount: 0, partitionCount: 0 });
    await catalog.createTopics(['a_b', 'axb', 'bA_B', 'c', 'da_b'].map((name) => topic(name)));
    t.deepEqual(await catalog.topicTotals(), { topicCount: 5, partitionCount: 10 });
    const search = async (containing: string, rest = {}) => {
      const { found, next } = await catalog.searchTopics({
        between: ['', '~'],
        containing,
        limit: 9,
        span: 9,
        ...rest,
      });
      return [found.map(({ name }) => name).join(), next];
    };
    t.deepEqual(await search('a_b'), ['a_b,bA_B,da_b', undefined]);
    t.deepEqual(await search('a_b', { span: 4 }), ['a_b,bA_B', 'c']);
    t.deepEqual(await search('a_b', { limit: 2 }), ['a_b,bA_B', 'bA_B']);
    t.deepEqual(await search('', { between: ['a_b', 'c'] }), ['axb,bA_B', undefined]);
    t.deepEqual(await search('%'), ['', undefined]);
  },

  async "a partition's extents are summed by slice and tier"(t, catalog) {
    t.deepEqual(await catalog.segmentTotals(), { archivedCount: 0, archivedBytes: 0, localBytes: 0 });
    await catalog.createTopic(topic('a'));
    for (let id = 1; id <= 8; id++) {
      await catalog.commitSeal(seal(id, [extent(id, (id - 1) * 10, id * 10)]), 0);
      if (id === 6) await publish(catalog);
    }
    t.deepEqual(await catalog.segmentTotals(), { archivedCount: 6, archivedBytes: 6000, localBytes: 8000 });
    const spans = async (localIds?: number[], from = 0) =>
      (await catalog.tierSpans({ topicId: 'a', from, to: 2 }, 2, localIds)).map(
        (span) =>
          `${span.baseOffset}-${span.endOffset} ${span.isLocal}${span.isArchived} ${span.extentCount} ${span.sizeBytes}`,
      );
    t.deepEqual(await spans(), ['0-40 11 4 400', '40-60 11 2 200', '60-80 10 2 200']);
    t.deepEqual(await spans([2, 7, 8]), ['0-40 01 3 300', '10-20 11 1 100', '40-60 01 2 200', '60-80 10 2 200']);
    t.deepEqual(await spans([], 1), []);
  },
};
