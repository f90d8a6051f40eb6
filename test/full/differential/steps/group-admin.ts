import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step, World } from '../world.ts';

const STATES = ['Stable', 'empty', 'CompletingRebalance', 'Reconciling', 'Assigning', 'Dead', 'Dozing'];

export function someGroups({ random, groupIds, prefix }: World, likely = groupIds) {
  return random.several(3, () => random.mostly(random.pick(likely), random.pick(groupIds), `${prefix}absent`, ''));
}

export const groupAdminSteps: Record<string, Step> = {
  async DescribeGroups(world, version) {
    const groups = someGroups(world, world.classicIds).filter((groupId) => groupId !== '');
    await world.pair.ask(api.DescribeGroups, version, { groups, includeAuthorizedOperations: world.random.flip() });
  },

  async ListGroups(world, version) {
    const { random } = world;
    const statesFilter = random.flip() ? [] : random.some(STATES, 4);
    const typesFilter = random.flip() ? [] : random.some(['classic', 'Consumer', 'share', 'other'], 2);
    await world.pair.ask(api.ListGroups, version, { statesFilter, typesFilter }, (reply) => {
      reply.groups = reply.groups.filter(({ groupId }) => world.owns(groupId));
    });
  },

  async DeleteGroups(world, version) {
    const groupsNames = someGroups(world).filter((groupId) => groupId !== '');
    await world.pair.ask(api.DeleteGroups, version, { groupsNames });
  },
};
