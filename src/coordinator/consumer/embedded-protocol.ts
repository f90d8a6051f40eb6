// What classic consumers put in the bytes that a classic group treats as opaque.
import { decodePrefixed, encodePrefixed, type Codec } from '../../protocol/codec.ts';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '../../protocol/generated/messages.ts';
import { MalformedError } from '../../protocol/reader.ts';
import type { Member as ClassicMember } from '../classic/members.ts';
import { sortedNames, type Profile } from './member.ts';
import { fromList, toList, type Partitions } from './partitions.ts';
import type { TopicDirectory } from './topic-directory.ts';

export const CONSUMER_PROTOCOL_TYPE = 'consumer';

type Timeouts = 'sessionTimeoutMs' | 'rebalanceTimeoutMs';
type ClassicTraits = Pick<ClassicMember, 'instanceId' | 'clientId' | 'clientHost' | 'protocols' | Timeouts>;

export function readSubscription(bytes: Buffer): ConsumerProtocolSubscription | undefined {
  return read(ConsumerProtocolSubscription, bytes);
}

export function readAssignment(bytes: Buffer): ConsumerProtocolAssignment | undefined {
  return bytes.length === 0 ? { assignedPartitions: [], userData: null } : read(ConsumerProtocolAssignment, bytes);
}

/** In the version of the member's own subscription, which is one that it can read. */
export function writeAssignment(directory: TopicDirectory, profile: Profile, assigned: Partitions): Buffer {
  const subscription = profile.classicMemberMetadata!.supportedProtocols[0]!.metadata;
  const version = Math.min(subscription.readInt16BE(0), ConsumerProtocolAssignment.maxVersion);
  const assignedPartitions = toList(assigned).flatMap(({ topicId, partitions }) => {
    const topic = directory.byId(topicId)?.name;
    return topic === undefined ? [] : { topic, partitions };
  });
  return encodePrefixed(ConsumerProtocolAssignment, { assignedPartitions }, version);
}

/** Leaves out the topics that do not exist. */
export function byTopicId(directory: TopicDirectory, named: { topic: string; partitions: number[] }[]): Partitions {
  return fromList(
    named.flatMap(({ topic, partitions }) => {
      const topicId = directory.byName(topic)?.id;
      return topicId === undefined ? [] : { topicId, partitions };
    }),
  );
}

export function classicProfile(member: ClassicTraits, { topics, rackId }: ConsumerProtocolSubscription): Profile {
  const { instanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs } = member;
  const supportedProtocols = Array.from(member.protocols, ([name, metadata]) => ({ name, metadata }));
  return {
    ...{ instanceId, clientId, clientHost, rebalanceTimeoutMs },
    rackId: rackId || null,
    subscribedTopicNames: sortedNames(topics),
    subscribedTopicRegex: '',
    serverAssignor: null,
    classicMemberMetadata: { sessionTimeoutMs, supportedProtocols },
  };
}

function read<Value>(codec: Codec<Value, unknown>, bytes: Buffer): Value | undefined {
  try {
    return bytes.length < 2 || bytes.readInt16BE(0) < 0 ? undefined : decodePrefixed(codec, bytes);
  } catch (error) {
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}
