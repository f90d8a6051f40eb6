import { addPartition } from '../partitions.ts';
import { poolsOf, type Assignor, type Subscriber } from './pools.ts';

/** Cuts each topic into runs, so that topics with the same size and subscribers are split alike and can be joined. */
export const assignRanges: Assignor = (subscribers) => {
  const targets = new Map(subscribers.map(({ id }) => [id, new Map<string, Set<number>>()]));
  for (const { topics, members } of poolsOf(subscribers)) {
    members.sort(byLastingName);
    for (const { id, partitionCount } of topics) {
      const share = Math.floor(partitionCount / members.length);
      const spare = partitionCount % members.length;
      for (let index = 0, partition = 0; partition < partitionCount; index++) {
        const target = targets.get(members[index]!.id)!;
        const end = partition + share + (index < spare ? 1 : 0);
        while (partition < end) addPartition(target, id, partition++);
      }
    }
  }
  return targets;
};

/** Static members come first, by instance id, so that they keep their runs when their member ids change. */
function byLastingName(a: Subscriber, b: Subscriber): number {
  if ((a.instanceId === null) !== (b.instanceId === null)) return a.instanceId === null ? 1 : -1;
  return (a.instanceId ?? a.id) < (b.instanceId ?? b.id) ? -1 : 1;
}
