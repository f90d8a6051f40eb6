// The requests that manage ACLs, and where ACLs travel.
import test from 'ava';
import type { Connection } from '../../../src/client/connection.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { errorCodesIn } from '../../full/differential/tree.ts';
import { openSite } from '../../offload/restore/support.ts';
import { creations } from '../../support/acls.ts';
import { createTopic, until } from '../../support/records.ts';
import { ADMINISTRATOR, connectAs, startSignInBroker, startSignInCluster } from '../../support/sign-in.ts';

const { INVALID_REQUEST, POLICY_VIOLATION } = ErrorCode;
const ANY = {
  ...{ resourceTypeFilter: 1, patternTypeFilter: 1, operation: 1, permissionType: 1 },
  ...{ resourceNameFilter: null, principalFilter: null, hostFilter: null },
};

async function listed(wire: Connection, filter: api.DescribeAclsRequestInput = {}, version = 3) {
  const { resources } = await wire.call(api.DescribeAcls, version, { ...ANY, ...filter });
  return resources.flatMap(({ resourceName, acls }) => acls.map(() => resourceName)).sort();
}

async function seenBy(wire: Connection) {
  return (await wire.call(api.Metadata, 12, { topics: null })).topics.map(({ name }) => name);
}

test('each kind of filter finds its ACLs, and deletes just those', async (t) => {
  const { admin } = await startSignInBroker(t);
  const some = [
    'allow ann read topic logs',
    'deny ann write topic lo* 10.0.0.1',
    'allow * all topic *',
    'allow bob read group log',
  ];
  t.deepEqual(errorCodesIn(await admin.call(api.CreateAcls, 3, creations(...some, some[0]))), []);
  for (const [filter, ...names] of [
    [{}, '*', 'lo', 'log', 'logs'],
    [{ resourceNameFilter: 'lo' }, 'lo'],
    [{ resourceNameFilter: 'lo', patternTypeFilter: 3 }],
    [{ resourceNameFilter: 'logs', patternTypeFilter: 2 }, '*', 'lo', 'logs'],
    [{ patternTypeFilter: 4 }, 'lo'],
    [{ resourceTypeFilter: 3 }, 'log'],
    [{ principalFilter: 'User:ann' }, 'lo', 'logs'],
    [{ hostFilter: '10.0.0.1' }, 'lo'],
    [{ operation: 3 }, 'log', 'logs'],
    [{ permissionType: 2 }, 'lo'],
  ] as [object, ...string[]][]) {
    t.deepEqual(await listed(admin, filter), names, JSON.stringify(filter));
  }
  t.deepEqual(await listed(admin, {}, 0), ['*', 'log', 'logs']);
  const filters = [
    { ...ANY, operation: 0 },
    { ...ANY, principalFilter: 'User:ann' },
  ];
  const { filterResults } = await admin.call(api.DeleteAcls, 3, { filters });
  t.like(filterResults, [{ errorCode: INVALID_REQUEST }, { errorCode: 0, matchingAcls: { length: 2 } }]);
  t.deepEqual(await listed(admin), ['*', 'log']);
});

test('a bad ACL is refused by itself, and too large a request whole', async (t) => {
  const { admin } = await startSignInBroker(t);
  const [good] = creations('allow ann read topic t').creations;
  const faults = [
    ...[{ resourceName: '' }, { resourceName: 'x'.repeat(3000) }, { resourceType: 4 }, { resourceType: 1 }],
    ...[{ resourcePatternType: 2 }, { operation: 1 }, { operation: 16 }, { permissionType: 0 }, { principal: 'ann' }],
    ...[{ host: '' }, { host: '10.0.0.0/33' }, { host: '::ffff:10.0.0.0/104' }],
  ];
  const odd = { ...good, resourceType: 7, resourceName: 'User:\0', operation: 13 };
  const { results } = await admin.call(api.CreateAcls, 3, {
    creations: [odd, ...faults.map((each) => ({ ...good, ...each }))],
  });
  t.deepEqual(
    results.map(({ errorCode }) => errorCode),
    [0, ...faults.map(() => INVALID_REQUEST)],
  );
  const many = await admin.call(api.CreateAcls, 3, { creations: Array(10_001).fill(good) });
  t.is(many.results[0].errorCode, POLICY_VIOLATION);
  t.deepEqual(await listed(admin), ['User:\0']);
});

test('ACLs reach the other gateways, and so does their removal', async (t) => {
  const { gateways, addUser, securities } = await startSignInCluster(t);
  const [first, second] = gateways;
  await addUser('ann');
  await until(() => securities[1].users.get('ann'));
  await createTopic(first.wire, 'silt');
  const ann = await connectAs(t, second.address, 'ann');
  t.deepEqual(await seenBy(ann), []);
  await first.wire.call(api.CreateAcls, 3, creations('allow ann read topic silt'));
  await until(async () => (await seenBy(ann)).length > 0);
  await first.wire.call(api.DeleteAcls, 3, { filters: [ANY] });
  await until(async () => (await seenBy(ann)).length === 0);
  t.deepEqual(await listed(second.wire), []);
});

test('ACLs come back with a restore, and hold on a read-only broker, which changes none', async (t) => {
  const site = await openSite(t);
  const first = await startSignInBroker(t, { archive: site.archive });
  await first.addUser('ann');
  for (const name of ['silt', 'secret']) await createTopic(first.admin, name);
  await first.admin.call(api.CreateAcls, 3, creations('allow ann read topic s*', 'deny ann all topic secret'));
  await first.stop();

  const follower = await site.start({ protocol: 'sasl_plaintext', readOnly: true });
  const admin = await connectAs(t, follower.address, ADMINISTRATOR);
  t.deepEqual(errorCodesIn(await admin.call(api.CreateAcls, 3, creations('allow ann all cluster'))), [
    POLICY_VIOLATION,
  ]);
  t.deepEqual(errorCodesIn(await admin.call(api.DeleteAcls, 3, { filters: [ANY] })), [POLICY_VIOLATION]);
  t.deepEqual(await seenBy(await connectAs(t, follower.address, 'ann')), ['silt']);

  const restored = await site.start({ protocol: 'sasl_plaintext', dataDir: (await site.restore()).dataDir });
  t.deepEqual(await seenBy(await connectAs(t, restored.address, 'ann')), ['silt']);
});

test('a success has no error message, not an empty one', async (t) => {
  const { admin } = await startSignInBroker(t);
  const created = await admin.call(api.CreateAcls, 1, creations('allow ann read topic silt'));
  t.is(created.results[0].errorMessage, null);
  t.is((await admin.call(api.DescribeAcls, 1, ANY)).errorMessage, null);
});

test("OffsetDelete gives a group's error without the denials of its topics", async (t) => {
  const broker = await startSignInBroker(t);
  await broker.addUser('ann');
  await broker.admin.call(api.CreateAcls, 3, creations('allow ann all group absent'));
  const ann = await broker.connectAs('ann');
  const request = { groupId: 'absent', topics: [{ name: 'silt', partitions: [{ partitionIndex: 0 }] }] };
  await ann.call(api.FindCoordinator, 3, { key: 'absent' });
  const ask = () => ann.call(api.OffsetDelete, 0, request);
  await until(async () => (await ask()).errorCode === ErrorCode.GROUP_ID_NOT_FOUND);
  t.deepEqual((await ask()).topics, []);
});
