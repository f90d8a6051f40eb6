// The group's epoch, and the target that follows it.
import { isDeepStrictEqual } from 'node:util';
import { ASSIGNORS } from './assignors/index.ts';
import type { ConsumerGroup } from './group.ts';
import { sortedNames } from './member.ts';
import { samePartitions } from './partitions.ts';
import type { ConsumerRecord } from './records.ts';
import type { TopicShape } from './topic-directory.ts';

/** A target costs time by members and partitions. Up to this many, each change gets its own at once. */
const EAGER_SIZE = 2000;
/** A larger group rests after each target, so that a crowd of joins costs a few targets and not one each. */
const REST_MS_PER_UNIT = 0.02;
/** Kafka's interval between targets, whatever the group's size. */
const MAX_REST_MS = 1000;
/** A member whose heartbeat is later than this may be gone, and is the last to be relied on. */
const MAX_LATE_MS = 100;

export function nextEpoch(group: ConsumerGroup, metadataHash = group.topicsHash): ConsumerRecord {
  return group.records.epoch({ epoch: group.epoch + 1, metadataHash });
}

/** Starts an epoch if the subscribed topics have changed, or if the caller knows of another reason. */
export function followTopics(group: ConsumerGroup, hasChanged = false): void {
  const { topics } = group;
  topics.refresh();
  if (hasChanged || topics.hash !== group.topicsHash) group.store(nextEpoch(group, topics.hash));
  if (topics.hasNews) recordMatches(group);
}

/** The records tell offset expiry which topics are subscribed, without the directory. */
function recordMatches(group: ConsumerGroup): void {
  const { context, directory } = group.host;
  group.topics.hasNews = false;
  forgetUnusedPatterns(group);
  for (const source of group.topics.patterns.keys()) {
    const topics = sortedNames(group.topics.matchesOf(source));
    if (isDeepStrictEqual(topics, group.matches.get(source))) continue;
    group.store(group.records.pattern(source, { topics, version: directory.version, timestamp: context.now() }));
  }
}

export function forgetUnusedPatterns(group: ConsumerGroup): void {
  for (const source of group.matches.keys()) {
    if (group.members.patterns.of(source) === 0) group.store(group.records.pattern(source, null));
  }
}

/** Computes the epoch's target, unless it has one. */
export function updateTarget(group: ConsumerGroup): void {
  if (group.targetEpoch === group.epoch) return;
  const now = group.host.context.now();
  const bySubscription = new Map<string, TopicShape[]>();
  const subscribers = Array.from(group.members, ({ id, profile, subscriptionKey }) => {
    let topics = bySubscription.get(subscriptionKey);
    if (!topics) bySubscription.set(subscriptionKey, (topics = group.topics.of(profile)));
    const leftMs = (group.dueAtMs.get(id) ?? -Infinity) - now;
    const waitMs = leftMs < -MAX_LATE_MS ? Number.MAX_SAFE_INTEGER : leftMs;
    return { id, instanceId: profile.instanceId, topics, previous: group.targetOf(id), waitMs };
  });

  let size = subscribers.length;
  for (const topics of bySubscription.values()) size += topics.length;
  // Any number of these fit, since the epoch comes last: a target that a crash cut short is computed again.
  for (const [memberId, target] of ASSIGNORS.get(group.members.assignor)!(subscribers)) {
    if (!samePartitions(target, group.targetOf(memberId))) group.store(group.records.target(memberId, target));
    for (const partitions of target.values()) size += partitions.size;
  }
  group.store(group.records.targetEpoch({ assignmentEpoch: group.epoch, assignmentTimestamp: now }));
  group.restUntil = size > EAGER_SIZE ? now + Math.min(size * REST_MS_PER_UNIT, MAX_REST_MS) : 0;
}

/** A clock that was set back does not lengthen the rest. */
export function isResting({ restUntil, host }: ConsumerGroup): boolean {
  const leftMs = restUntil - host.context.now();
  return leftMs > 0 && leftMs <= MAX_REST_MS;
}
