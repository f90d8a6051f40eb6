// How offsets go while their group stays: by request and by age.
import { ErrorCode } from '../../protocol/errors.ts';
import { tombstone } from './offset-record.ts';
import type { OffsetHost } from './owner.ts';

/** As Kafka's `offsets.retention.minutes`. */
export const OFFSET_RETENTION_MS = 7 * 24 * 60 * 60_000;

export interface NamedPartition {
  topic: string;
  partition: number;
}

/** Gives each partition's outcome, or the error that refuses them all. */
export function deleteOffsets(
  host: OffsetHost,
  group: string,
  partitions: readonly NamedPartition[],
): ErrorCode[] | ErrorCode {
  const owner = host.ownerOf(group);
  if (!owner) return ErrorCode.GROUP_ID_NOT_FOUND;
  const subscribed = owner.subscribedTopics();
  if (!subscribed) return ErrorCode.NON_EMPTY_GROUP;
  const tables = [host.offsets.of(group), host.offsets.pendingOf(group)];
  return partitions.map(({ topic, partition }) => {
    if (subscribed.has(topic)) return ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC;
    const exists = tables.some((table) => table.get(topic)?.has(partition));
    if (exists) host.context.emit([tombstone({ group, topic, partition })]);
    return ErrorCode.NONE;
  });
}

/** An offset's age counts from its commit or from when its group emptied, whichever is later. Returns how many it saw. */
export function expireOffsets(host: OffsetHost, group: string): number {
  const { offsets, context } = host;
  const owner = offsets.of(group).size > 0 ? host.ownerOf(group) : undefined;
  const subscribed = owner?.subscribedTopics();
  if (!owner || !subscribed) return 0;
  const nowMs = context.now();
  let count = 0;
  for (const [topic, partitions] of offsets.of(group)) {
    if (subscribed.has(topic)) continue;
    count += partitions.size;
    for (const [partition, { commitTimestamp, expireTimestamp }] of partitions) {
      const usualMs = Math.max(commitTimestamp, owner.emptySinceMs ?? -Infinity) + OFFSET_RETENTION_MS;
      if (nowMs < (expireTimestamp === -1 ? usualMs : expireTimestamp)) continue;
      if (!offsets.pendingOf(group).get(topic)?.has(partition)) context.emit([tombstone({ group, topic, partition })]);
    }
  }
  return count;
}
