// What describing, altering and listing configs agree on about the things that have them.
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import type { BrokerScope } from '../../../storage/broker-configs.ts';
import type { Node } from '../../handler.ts';

export const ResourceType = { topic: 2, broker: 4, brokerLogger: 8, clientMetrics: 16, group: 32 } as const;
export const RESOURCE_TYPES: ReadonlySet<number> = new Set(Object.values(ResourceType));

export interface Resource {
  resourceType: number;
  resourceName: string;
}

export function keyOf({ resourceType, resourceName }: Resource): string {
  return `${resourceType}:${resourceName}`;
}

export function invalidRequest(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_REQUEST, message);
}

export function unknownType({ resourceType }: Resource): KafkaError {
  return invalidRequest(`This request has no resource type ${resourceType}.`);
}

/** Only a broker may go without a name, and then stands for every broker. */
export function checkResourceName({ resourceType, resourceName }: Resource, node: Node): void {
  const isBroker = resourceType === ResourceType.broker;
  if (resourceName === '') {
    if (!isBroker) throw invalidRequest('The resource needs a name.');
  } else if ((isBroker || resourceType === ResourceType.brokerLogger) && resourceName !== String(node.id)) {
    throw invalidRequest(`This is broker ${node.id}, and it answers only for itself.`);
  }
}

export function scopeOf({ resourceName }: Resource): BrokerScope {
  return resourceName === '' ? 'cluster' : 'broker';
}
