import { ErrorCode } from '../../../protocol/errors.ts';
import { ListConfigResources } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { refused } from '../topics/outcome.ts';
import { RESOURCE_TYPES, ResourceType } from './resources.ts';

/** v0 lists only subscriptions to client metrics, of which there are none. */
export const listConfigResources = defineHandler(ListConfigResources, [0, 1], async (request, services, call) => {
  if (call.version === 0) return {};
  const types = request.resourceTypes.length > 0 ? new Set(request.resourceTypes) : RESOURCE_TYPES;
  if ([...types].some((type) => !RESOURCE_TYPES.has(type))) return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
  const lists = Array.from(types, async (resourceType) =>
    (await namesOf(resourceType, services)).map((resourceName) => ({ resourceType, resourceName })),
  );
  return Promise.all(lists).then((all) => ({ configResources: all.flat() }), refused);
});

async function namesOf(type: number, { topics, groupConfigs, node }: Services): Promise<string[]> {
  if (type === ResourceType.topic) return (await topics.all()).map(({ name }) => name);
  if (type === ResourceType.group) return groupConfigs.groupIds();
  return type === ResourceType.clientMetrics ? [] : [String(node.id)];
}
