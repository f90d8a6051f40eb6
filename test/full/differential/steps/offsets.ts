import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step, World } from '../world.ts';

/** Whoever commits: a member of either kind of group, or nobody. Now and then with one thing wrong. */
export function committer(world: World) {
  const { random } = world;
  const groupId = random.nearlyAlways(random.pick(world.groupIds), `${world.prefix}absent`);
  const classic = world.classicGroups.get(groupId);
  const members = [
    ...(classic?.members.map(({ memberId, groupInstanceId }) => ({
      memberId,
      groupInstanceId,
      epoch: classic.generationId,
    })) ?? []),
    ...[...world.consumers.values()]
      .filter((member) => member.groupId === groupId)
      .map(({ memberId, instanceId, memberEpoch }) => ({ memberId, groupInstanceId: instanceId, epoch: memberEpoch })),
  ];
  const nobody = { memberId: '', groupInstanceId: null, epoch: -1 };
  const own = random.mostly(random.pick(members) ?? nobody, nobody);
  const wrong = [
    { epoch: Math.max(own.epoch - 1, -1) },
    { epoch: own.epoch + 2 },
    { memberId: 'stranger' },
    { groupInstanceId: 'i0' },
  ];
  const { epoch, ...member } = { ...own, ...random.mostly({}, ...wrong) };
  return { groupId, ...member, generationIdOrMemberEpoch: epoch, isMember: epoch > 0 && epoch === own.epoch };
}

export function commits(world: World, isMember: boolean) {
  const { random } = world;
  // Only from a member: Kafka keeps a trace of a group whose first commit fails, and ranks this fault above a stale epoch.
  const tooLong = isMember ? ['x'.repeat(4097)] : [];
  return world.places().map(({ name, topicId, indexes }) => ({
    name,
    topicId,
    partitions: indexes.map((partitionIndex) => ({
      partitionIndex,
      committedOffset: random.mostly(BigInt(random.below(100)), -1n, 2n ** 63n - 1n),
      committedLeaderEpoch: random.pick([-1, 0, 5]),
      committedMetadata: random.mostly(`m${random.below(10)}`, null, '', ...tooLong),
    })),
  }));
}

export const offsetSteps: Record<string, Step> = {
  async OffsetCommit(world, version) {
    const who = committer(world);
    await world.pair.ask(api.OffsetCommit, version, {
      ...who,
      topics: commits(world, version > 0 && who.isMember),
    });
  },

  async OffsetFetch(world, version) {
    const { random } = world;
    const asked = () => {
      const { groupId, memberId, generationIdOrMemberEpoch: memberEpoch } = committer(world);
      const named = world.places(3).map(({ name, topicId, indexes }) => ({ name, topicId, partitionIndexes: indexes }));
      const topics = version >= 2 && random.flip() ? null : named;
      return { groupId, topics, ...(memberId && random.flip() ? { memberId, memberEpoch } : {}) };
    };
    const groups = [...new Map(random.several(3, asked).map((group) => [group.groupId, group])).values()];
    await world.pair.ask(api.OffsetFetch, version, { ...groups[0], groups, requireStable: random.flip() });
  },

  async OffsetDelete(world, version) {
    const topics = world.places().map(({ name, indexes }) => ({
      name,
      partitions: indexes.map((partitionIndex) => ({ partitionIndex })),
    }));
    await world.pair.ask(api.OffsetDelete, version, {
      groupId: world.random.nearlyAlways(committer(world).groupId, ''),
      topics,
    });
  },
};
