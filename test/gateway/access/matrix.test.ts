// Every version of every API that is served: before signing in, denied, and allowed.
import test, { type ExecutionContext } from 'ava';
import { guardedHandlers } from '../../../src/gateway/access/table.ts';
import { handlers } from '../../../src/gateway/handlers/index.ts';
import type { Api } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { randomUuid } from '../../../src/protocol/uuid.ts';
import { errorCodesIn, show } from '../../full/differential/tree.ts';
import { EVERY_ACL, setAcls } from '../../support/acls.ts';
import { batchOf, createTopic, fetchOnce, produce } from '../../support/records.ts';
import { startSignInBroker } from '../../support/sign-in.ts';
import { cases, GROUP, TRANSACTION, type Target } from './cases.ts';

const OPEN = ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate'];
const DENIAL_OF: Record<string, number[]> = {
  // A topic that is named by id, and may not be described, passes for unknown.
  topic: [ErrorCode.TOPIC_AUTHORIZATION_FAILED, ErrorCode.UNKNOWN_TOPIC_ID],
  group: [ErrorCode.GROUP_AUTHORIZATION_FAILED],
  cluster: [ErrorCode.CLUSTER_AUTHORIZATION_FAILED],
  transactionalId: [ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED],
};
const DENIALS = Object.values(DENIAL_OF).flat();

const matrix = handlers.flatMap(({ api, versions: [oldest, newest] }) =>
  Array.from({ length: newest - oldest + 1 }, (_, at) => ({
    ...{ api: api as Api, version: oldest + at, title: `${api.name} v${oldest + at}` },
    isOutermost: at === 0 || oldest + at === newest,
    ...cases.get(api.name)!,
  })),
);
const guarded = matrix.filter(({ api }) => !OPEN.includes(api.name));

async function setUp(t: ExecutionContext) {
  const broker = await startSignInBroker(t);
  const { admin } = broker;
  await Promise.all(['ann', 'other'].map((name) => broker.addUser(name)));
  async function newTopic(name: string): Promise<Target> {
    const topicId = await createTopic(admin, name);
    await produce(admin, name, 0, batchOf(['a secret']));
    const topics = [{ name, partitions: [{ committedOffset: 1n }] }];
    for (const groupId of [GROUP, name]) await admin.call(api.OffsetCommit, 8, { groupId, topics });
    return { name, topicId };
  }
  await admin.call(api.InitProducerId, 4, { transactionalId: TRANSACTION, transactionTimeoutMs: 60_000 });
  return { ...broker, newTopic, ann: await broker.connectAs('ann') };
}

test('every served API has a row in the table, and a case here', (t) => {
  t.deepEqual(handlers.map(({ api }) => api.name).sort(), [...cases.keys()].sort());
  t.deepEqual(guardedHandlers(handlers, { isEnforced: false }), handlers);
});

test('a handler without a row stops the start, whether or not sign-in is on', (t) => {
  const stray = { ...handlers[0], api: { ...handlers[0].api, key: 999, name: 'Stray' } };
  for (const isEnforced of [true, false]) {
    t.throws(() => guardedHandlers([...handlers, stray], { isEnforced }), { message: /^Stray is served, but has no/ });
  }
});

test('before signing in, every request but those that sign in closes the connection', async (t) => {
  const { connect, newTopic } = await setUp(t);
  const topic = await newTopic('silt');
  for (const { api, version, title, request } of guarded.filter(({ isOutermost }) => isOutermost)) {
    const stranger = await connect();
    await t.throwsAsync(stranger.call(api, version, request(topic, version)), undefined, title);
    t.true(stranger.socket.destroyed, title);
  }
});

test('a user without ACLs is denied, changes nothing, and cannot tell whether a topic exists', async (t) => {
  const { ann, admin, security, newTopic } = await setUp(t);
  const [there, absent] = [await newTopic('silt'), { name: 'clay', topicId: randomUuid() }];
  await setAcls(security, 'allow other read topic *');
  const state = async () => [
    await admin.call(api.Metadata, 12, { topics: null }),
    await fetchOnce(admin, 'silt', 0, 0),
    await admin.call(api.DescribeConfigs, 4, { resources: [{ resourceType: 2, resourceName: 'silt' }] }),
    await admin.call(api.ListGroups, 5, {}),
    await admin.call(api.OffsetFetch, 7, { groupId: GROUP, topics: null }),
    await admin.call(api.DescribeTransactions, 0, { transactionalIds: [TRANSACTION] }),
    await admin.call(api.DescribeUserScramCredentials, 0, { users: null }),
    await admin.call(api.DescribeClientQuotas, 1, {}),
    security.acls.find(EVERY_ACL),
  ];
  const before = await state();
  for (const { api, version, title, request, needs, isFiltered } of guarded) {
    const reply = await ann.call(api, version, request(there, version));
    const other = await ann.call(api, version, request(absent, version));
    t.is(show(reply), show(other).replaceAll('clay', 'silt').replaceAll(absent.topicId, there.topicId), title);
    if (isFiltered) t.notRegex(show(reply), /silt|the-/, title);
    if (isFiltered || needs(version).length === 0) continue;
    // DescribeLogDirs has room for an error only from v3 on.
    if (api.name === 'DescribeLogDirs' && version < 3) t.like(reply, { results: [] }, title);
    else
      t.true(
        errorCodesIn(reply).some((code) => DENIALS.includes(code)),
        title,
      );
  }
  t.deepEqual(await state(), before);
});

test('the ACLs that a request needs are enough, and none of them can be spared', async (t) => {
  const { ann, security, newTopic } = await setUp(t);
  for (const { api, version, title, request, needs, isFiltered } of guarded.filter(({ isOutermost }) => isOutermost)) {
    const topic = await newTopic(`t${api.key}-${version}`);
    const lines = needs(version).map((need) => `ann ${need.replace(/ T$/, ` ${topic.name}`)}`);
    const ask = async (...acls: string[]) => {
      await setAcls(security, ...acls);
      return ann.call(api, version, request(topic, version));
    };
    for (const spared of lines) {
      // Everything else is allowed, on any resource of the other types and by any other operation on this one.
      const everything = Object.keys(DENIAL_OF).map((type) => `allow ann all ${type}${type === 'cluster' ? '' : ' *'}`);
      const isOfCluster = spared.endsWith('cluster');
      const allowed = everything.filter((line) => isOfCluster || !line.endsWith('cluster'));
      // Altering the cluster is another way to write markers.
      const also = api.name === 'WriteTxnMarkers' ? ['deny ann alter cluster'] : [];
      const reply = await ask(...allowed, `deny ${spared}`, ...also);
      if (isFiltered) t.notRegex(show(reply), /the-/, title);
      else if (api.name === 'DescribeLogDirs' && version < 3) t.like(reply, { results: [] }, title);
      else t.true(DENIAL_OF[spared.split(' ')[2]].includes(errorCodesIn(reply)[0]), `${title} without ${spared}`);
    }
    const reply = await ask(...lines.map((line) => `allow ${line}`));
    if (isFiltered) t.regex(show(reply), /the-/, title);
    t.false(
      errorCodesIn(reply).some((code) => DENIALS.includes(code)),
      `${title}: ${show(reply)}`,
    );
  }
});
