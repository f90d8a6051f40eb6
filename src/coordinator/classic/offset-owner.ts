import { decodePrefixed } from '../../protocol/codec.ts';
import { ConsumerProtocolSubscription } from '../../protocol/generated/messages.ts';
import type { OffsetOwner } from '../offsets/owner.ts';
import type { ClassicGroup } from './group.ts';
import { admitCommit } from './membership.ts';

const EVERY_TOPIC = { has: (): boolean => true };

export function classicOwner(group: ClassicGroup): OffsetOwner {
  return {
    admitCommit: (commit) => admitCommit(group, commit),
    subscribedTopics: () => subscribedTopics(group),
    emptySinceMs: group.state === 'Empty' ? group.recordedAtMs : undefined,
  };
}

function subscribedTopics(group: ClassicGroup): ReturnType<OffsetOwner['subscribedTopics']> {
  if (group.state !== 'Empty' && group.protocolType !== 'consumer') return undefined;
  try {
    // Every version of a subscription starts as the first does.
    const subscriptions = Array.from(group.members, (member) =>
      decodePrefixed(ConsumerProtocolSubscription, group.metadataOf(member), 0),
    );
    return new Set(subscriptions.flatMap(({ topics }) => topics));
  } catch {
    // No protocol is chosen yet, or a member's metadata is not a subscription.
    return EVERY_TOPIC;
  }
}
