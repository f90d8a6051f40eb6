import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { ConsumerGroupHeartbeatRequest } from '../../protocol/generated/messages.ts';
import { ASSIGNORS } from './assignors/index.ts';
import { Epoch } from './member.ts';
import { quoted } from './refusals.ts';

/** The checks that need no group. */
export function checkHeartbeat(request: ConsumerGroupHeartbeatRequest): void {
  const fault = blankField(request) ?? epochFault(request);
  if (fault) throw new KafkaError(ErrorCode.INVALID_REQUEST, fault);
  const { serverAssignor } = request;
  if (serverAssignor === null || ASSIGNORS.has(serverAssignor)) return;
  throw new KafkaError(
    ErrorCode.UNSUPPORTED_ASSIGNOR,
    `ServerAssignor ${quoted(serverAssignor)} is not supported. Supported assignors: ${[...ASSIGNORS.keys()].join(', ')}.`,
  );
}

function blankField({ memberId, groupId, instanceId, rackId }: ConsumerGroupHeartbeatRequest): string | undefined {
  const fields = { MemberId: memberId, GroupId: groupId, InstanceId: instanceId, RackId: rackId };
  const blank = Object.entries(fields).find(([, value]) => value?.trim() === '');
  return blank && `${blank[0]} can't be empty.`;
}

function epochFault(request: ConsumerGroupHeartbeatRequest): string | undefined {
  const { memberEpoch } = request;
  if (memberEpoch < Epoch.leaveForNow) return 'MemberEpoch is invalid.';
  if (memberEpoch === Epoch.leaveForNow && request.instanceId === null) return "InstanceId can't be null.";
  if (memberEpoch !== Epoch.join) return undefined;
  if (request.rebalanceTimeoutMs === -1) return 'RebalanceTimeoutMs must be provided in first request.';
  if (request.topicPartitions?.length !== 0) return 'TopicPartitions must be empty when (re-)joining.';
  if (request.subscribedTopicNames !== null || request.subscribedTopicRegex !== null) return undefined;
  return 'Either SubscribedTopicNames or SubscribedTopicRegex must be non-null when (re-)joining.';
}
