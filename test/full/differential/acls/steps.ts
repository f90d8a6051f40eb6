// Random ACLs for one user, which touch no other sequence.
import * as api from '../../../../src/protocol/generated/messages.ts';
import { CLUSTER, Operation } from '../../../../src/security/access.ts';
import type { Step, World } from '../world.ts';

const [ANY, ALL, MATCH, LITERAL, PREFIXED, DENY, ALLOW] = [1, 2, 2, 3, 4, 2, 3];
const [TOPIC, GROUP, CLUSTER_TYPE, TRANSACTIONAL_ID, TOKEN, USER] = [2, 3, 4, 5, 6, 7];
const { read, write, create, alter, describe, describeConfigs, alterConfigs } = Operation;
const OPERATIONS: Record<number, number[]> = {
  [TOPIC]: [read, write, create, Operation.delete, alter, describe, describeConfigs, alterConfigs],
  [GROUP]: [read, Operation.delete, describe, describeConfigs, alterConfigs],
  [CLUSTER_TYPE]: Object.values(Operation),
  [TRANSACTIONAL_ID]: [write, describe, 15],
  [TOKEN]: [describe],
  [USER]: [13, 14],
};
const HOSTS = ['127.0.0.1', '127.0.0.0/8', '192.0.2.1', '192.0.2.0/24'];

function pattern({ random, prefix, topicNames, groupIds, transactionalIds }: World, type: number) {
  if (type === CLUSTER_TYPE) return { resourceName: CLUSTER, resourcePatternType: LITERAL };
  const names = type === TOPIC ? topicNames : type === GROUP ? groupIds : transactionalIds;
  const name = random.mostly(random.pick(names), `${prefix}absent`);
  return random.pick([
    { resourceName: name, resourcePatternType: LITERAL },
    { resourceName: name, resourcePatternType: LITERAL },
    { resourceName: name.slice(0, prefix.length + random.below(3)), resourcePatternType: PREFIXED },
    { resourceName: random.pick(['*', prefix]), resourcePatternType: LITERAL },
  ]);
}

function anyAcl(world: World, principal: string) {
  const { random } = world;
  const resourceType = random.mostly(
    random.pick([TOPIC, TOPIC, TOPIC, GROUP, GROUP, TRANSACTIONAL_ID, CLUSTER_TYPE]),
    TOKEN,
    USER,
  );
  const resource = { resourceType, ...pattern(world, resourceType) };
  return {
    ...resource,
    principal: world.owns(resource.resourceName) && random.percent(20) ? 'User:*' : principal,
    host: random.percent(80) ? '*' : random.pick(HOSTS),
    operation: random.percent(15) ? ALL : random.pick(OPERATIONS[resourceType]),
    permissionType: random.percent(15) ? DENY : ALLOW,
  };
}

function anyFilter(world: World, principal: string) {
  const { random } = world;
  const acl = anyAcl(world, principal);
  const maybe = <Value, None>(value: Value, none: None) => (random.flip() ? value : none);
  // An ACL for everyone is this sequence's only if it has one of its names.
  const isShared = acl.principal !== principal;
  return {
    principalFilter: acl.principal,
    resourceTypeFilter: maybe(acl.resourceType, ANY),
    resourceNameFilter: isShared ? acl.resourceName : maybe(acl.resourceName, null),
    patternTypeFilter: random.pick([ANY, MATCH, acl.resourcePatternType]),
    hostFilter: maybe(acl.host, null),
    operation: maybe(acl.operation, ANY),
    permissionType: maybe(acl.permissionType, ANY),
  };
}

const WRONG = [
  ...[{ resourceName: '' }, { principal: 'nobody' }, { host: '' }, { host: '10.0.0.0/40' }, { host: 'a/b' }],
  { resourceType: CLUSTER_TYPE, resourceName: 'another' },
];

export async function clearAcls({ pair }: World, principal: string) {
  const filter = { resourceTypeFilter: ANY, patternTypeFilter: ANY, operation: ANY, permissionType: ANY };
  await pair.ask(api.DeleteAcls, 3, {
    filters: [{ ...filter, principalFilter: principal, resourceNameFilter: null, hostFilter: null }],
  });
}

/** From a few ACLs, which deny most requests, to so many that most are allowed. */
export async function shuffleAcls(world: World, principal: string) {
  await clearAcls(world, principal);
  const creations = Array.from({ length: world.random.pick([8, 25, 60]) }, () => anyAcl(world, principal));
  await world.pair.ask(api.CreateAcls, 3, { creations });
  await world.barrier.pass();
}

export function aclSteps(principal: string): Record<string, Step> {
  return {
    DescribeAcls: (world, version) => world.pair.ask(api.DescribeAcls, version, anyFilter(world, principal)),
    async CreateAcls(world, version) {
      const make = () => ({ ...anyAcl(world, principal), ...(world.random.percent(30) && world.random.pick(WRONG)) });
      await world.pair.ask(api.CreateAcls, version, { creations: world.random.several(4, make) });
      await world.barrier.pass();
    },
    async DeleteAcls(world, version) {
      const filters = world.random.several(2, () => anyFilter(world, principal));
      await world.pair.ask(api.DeleteAcls, version, { filters });
      await world.barrier.pass();
    },
  };
}

/** The steps park these requests, and an administrator sends those. So the user tries them as a stranger. */
export async function knockOnGroup({ pair, random, classicIds }: World) {
  const stranger = { groupId: random.pick(classicIds), memberId: 'stranger', protocolType: 'consumer' };
  const protocols = [{ name: 'range', metadata: Buffer.alloc(0) }];
  await pair.ask(api.JoinGroup, random.pick([2, 6, 9]), { ...stranger, sessionTimeoutMs: 1, protocols });
  await pair.ask(api.SyncGroup, random.pick([0, 4]), stranger);
}
