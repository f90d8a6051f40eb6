import * as api from '../../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { RESOURCE_TYPES, ResourceType as Configured, type Resource } from '../../handlers/configs/resources.ts';
import * as refuse from '../../refusals.ts';
import type { Gate, Verdict } from '../gate.ts';
import { byParts, onCluster, row, screened, type Row } from '../row.ts';

/** The handlers refuse a type that they do not know. */
function onResource(operation: Operation): (resource: Resource, gate: Gate) => Verdict {
  return ({ resourceType, resourceName }, gate) => {
    if (resourceType === Configured.topic) return gate.onTopic(operation, resourceName);
    if (resourceType === Configured.group) return gate.on(ResourceType.group, operation, resourceName);
    return RESOURCE_TYPES.has(resourceType) ? gate.onCluster(operation) : undefined;
  };
}

const altering = { judge: onResource(Operation.alterConfigs), refuse: refuse.alterConfigs };

function isListed(topic: string, gate: Gate): boolean {
  return gate.sees(topic) || gate.may(ResourceType.topic, Operation.describeConfigs, topic);
}

export const CONFIG_ROWS: readonly Row[] = [
  row(
    api.DescribeConfigs,
    byParts({
      lists: ['resources', 'results'],
      judge: onResource(Operation.describeConfigs),
      refuse: refuse.describeConfigs,
    }),
  ),
  row(api.AlterConfigs, byParts({ lists: ['resources', 'responses'], ...altering })),
  row(api.IncrementalAlterConfigs, byParts({ lists: ['resources', 'responses'], ...altering })),
  row(api.ListConfigResources, onCluster(Operation.describeConfigs, refuse.outright, screened(isListed))),
];
