// Brings committed offsets within the restored log, so that no group skips what is written next.
import { endOfEpoch, epochAt } from '../../storage/leader-epochs.ts';
import type { Log } from '../../storage/log.ts';
import type { Partition } from '../../storage/partition.ts';
import type { Topics } from '../../storage/topics.ts';
import type { GroupMachine } from '../group-machine.ts';
import type { Groups } from '../groups.ts';
import type { CommittedOffset } from '../offsets/offset-store.ts';

interface Parts {
  groups: Groups;
  topics: Topics;
  log: Log;
}

/** By topic id and partition. */
type Loaded = Map<string, Map<number, Partition | undefined>>;

function* committedIn({ groups, offsets }: GroupMachine): Generator<[string, string, number, CommittedOffset]> {
  for (const group of groups.keys()) {
    for (const [topic, partitions] of offsets.of(group)) {
      for (const [partition, value] of partitions) yield [group, topic, partition, value];
    }
  }
}

async function loadCommitted({ groups, topics, log }: Parts): Promise<Loaded> {
  const loaded: Loaded = new Map();
  await groups.runOnAll((machine) => {
    for (const [, , partition, { topicId }] of committedIn(machine)) {
      loaded.set(topicId, (loaded.get(topicId) ?? new Map<number, Partition>()).set(partition, undefined));
    }
  });
  const loads = Array.from(loaded, async ([id, partitions]) => {
    const topic = await topics.byId(id);
    if (!topic) return;
    await log.partitions.load(topic, [...partitions.keys()]);
    for (const index of partitions.keys()) partitions.set(index, log.partitions.loaded(topic, index));
  });
  await Promise.all(loads);
  return loaded;
}

/** Nothing if the offset may stay. */
function clamp(value: CommittedOffset, partition: Partition): CommittedOffset | undefined {
  // Markers may have been written since, but only in the new epoch.
  const end = endOfEpoch(partition, partition.leaderEpoch - 1)!.endOffset;
  if (value.offset <= end && value.leaderEpoch < partition.leaderEpoch) return undefined;
  const offset = Math.min(Number(value.offset), end);
  const leaderEpoch = Math.min(value.leaderEpoch, epochAt(partition, offset - 1));
  return { ...value, offset: BigInt(offset), leaderEpoch };
}

/** Returns how many it has changed. */
export async function clampOffsets(parts: Parts): Promise<number> {
  const loaded = await loadCommitted(parts);
  let count = 0;
  await parts.groups.runOnAll((machine) => {
    for (const [group, topic, partition, committed] of committedIn(machine)) {
      const found = loaded.get(committed.topicId)?.get(partition);
      const value = found && clamp(committed, found);
      if (value && machine.context.emit([{ type: 'offset', key: { group, topic, partition }, value }])) count++;
    }
  });
  return count;
}
