import { setTimeout as sleep } from 'node:timers/promises';
import { isFairlyShared } from '../generator/checks.ts';
import { ClassicGroup } from '../generator/classic-group.ts';
import { connectToCoordinator, KeyType } from '../generator/coordinator.ts';
import { GROUP, GROUP_PARTITIONS, MEMBERS, type Group } from '../generator/group.ts';
import { HEARTBEAT_MS, HeartbeatGroup } from '../generator/heartbeat-group.ts';
import { createTopic } from '../generator/topic.ts';
import type { Load } from './load.ts';

/** A run is made of whole pairs of a join and a leave, so it may outlast its limit. */
function groupLoad(name: string, description: string, createGroup: (address: string) => Group): Load {
  return {
    name,
    kind: 'rebalances',
    description,
    target: 2,
    async open({ address }) {
      await createTopic(address, GROUP_PARTITIONS);
      (await connectToCoordinator(address, KeyType.group, GROUP.groupId)).close();
      const group = createGroup(address);
      await group.grow(MEMBERS);
      const check = () => {
        if (!isFairlyShared(group.shares, GROUP_PARTITIONS)) throw new Error('the partitions are not fairly shared');
      };
      return {
        async run({ seconds }, tally) {
          const stopAtMs = performance.now() + seconds * 1000;
          while (performance.now() < stopAtMs) {
            for (const change of [() => group.grow(1), () => group.shrink()]) {
              if (group.restMs) await sleep(group.restMs());
              const startMs = performance.now();
              await change();
              tally.time(performance.now() - startMs);
              check();
            }
          }
        },
        verify: async () => check(),
        close: () => group.close(),
      };
    },
  };
}

export const classicRebalanceLoad = groupLoad(
  'rebalance',
  `one member joins and leaves a classic group of ${MEMBERS}, over ${GROUP_PARTITIONS.toLocaleString('en')} ` +
    'partitions. The time runs from that change until every member has its new assignment. All rejoin at once, ' +
    'where real clients would first wait for their next heartbeat, so this is the work of the broker and the generator.',
  (address) => new ClassicGroup(address),
);

export const heartbeatRebalanceLoad: Load = {
  keepsSessions: true,
  ...groupLoad(
    'rebalance-848',
    'the same group on the KIP-848 protocol, timed until every partition has one owner and the shares are even. ' +
      'Members wait between heartbeats for as long as the broker says, so this measures the intervals that it gives, ' +
      `not its speed: ${HEARTBEAT_MS / 1000} s on both, which Varve shortens during a rebalance. Varve also ` +
      'moves partitions between the members that are due soonest, where it has a choice. Only a few partitions ' +
      'move, and the rest are served throughout. A round is one join and one leave, each after a rest, so the figures ' +
      'are rough. CPU includes the heartbeats of the rests. Varve is not frozen between its rounds.',
    (address) => new HeartbeatGroup(address),
  ),
};
