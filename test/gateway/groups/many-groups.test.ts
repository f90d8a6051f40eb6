import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { consumerGroupDescribe } from '../../../src/gateway/handlers/groups/consumer-group-describe.ts';
import { deleteGroups } from '../../../src/gateway/handlers/groups/delete-groups.ts';
import { describeGroups } from '../../../src/gateway/handlers/groups/describe-groups.ts';
import { offsetFetch } from '../../../src/gateway/handlers/groups/offset-fetch.ts';
import { OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { BATCH_SIZE } from '../../../src/system/batches.ts';
import { startTestBroker } from '../../support/broker.ts';
import { Rig } from '../../coordinator/support/rig.ts';
import { createTopic, GroupClient } from './support.ts';

const groupIds = Array.from({ length: 2 * BATCH_SIZE + 1 }, (_, index) => `group-${index}`);
const REQUESTS = {
  DescribeGroups: [describeGroups, { groups: groupIds }],
  ConsumerGroupDescribe: [consumerGroupDescribe, { groupIds }],
  DeleteGroups: [deleteGroups, { groupsNames: groupIds }],
  OffsetFetch: [offsetFetch, { groups: groupIds.map((groupId) => ({ groupId, topics: null })) }],
} as const;

for (const [name, [handler, request]] of Object.entries(REQUESTS)) {
  test(`${name} of many groups lets others be served meanwhile, and answers in order`, async (t) => {
    const { groups } = new Rig();
    await groups.list();
    let turnCount = 0;
    setImmediate(() => turnCount++);
    const reply = await handler.handle(request, { groups }, { version: 8 });
    t.is(turnCount, 1);
    t.is((reply.groups ?? reply.results).map(({ groupId }) => groupId).join(), groupIds.join());
  });
}

for (const version of [9, 10]) {
  test(`OffsetFetch v${version} looks up the topics that are not in memory together`, async (t) => {
    const first = await startTestBroker(t);
    const connection = await first.connect();
    const topics = [];
    for (const name of 'abcdef') topics.push(await createTopic(connection, name));
    const partitions = [{ partitionIndex: 0, committedOffset: 7n }];
    await new GroupClient(connection, 'g').commit(topics.map((topic) => ({ ...topic, partitions })));
    await first.stop();

    let mostAsked = 0;
    async function openCatalog(path: string) {
      const catalog = await openSqliteCatalog(path);
      const counted = (query) => (keys) => ((mostAsked = Math.max(mostAsked, keys.length)), query(keys));
      return { ...catalog, topicsLike: counted(catalog.topicsLike), topicsByIds: counted(catalog.topicsByIds) };
    }
    const broker = await startTestBroker(t, { dataDir: first.dataDir }, { openCatalog });
    const asked = topics.map((topic) => ({ ...topic, partitionIndexes: [0] }));
    const request = { groups: [{ groupId: 'g', topics: asked }] };
    const { groups } = await (await broker.connect()).call(OffsetFetch, version, request);
    t.like(groups[0].topics, Array(topics.length).fill({ partitions }));
    t.true(mostAsked >= topics.length - 1);
  });
}
