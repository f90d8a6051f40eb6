import { ErrorCode } from '../../../protocol/errors.ts';
import {
  ListConfigResources,
  ListConfigResourcesResponseConfigResourcesItem,
  type ListConfigResourcesResponseInput as Reply,
} from '../../../protocol/generated/messages.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { refused } from '../outcome.ts';
import { listAll } from '../topics/list-all.ts';
import { RESOURCE_TYPES, ResourceType } from './resources.ts';

/** v0 lists only subscriptions to client metrics, of which there are none. */
export const listConfigResources = defineHandler(ListConfigResources, [0, 1], async (request, services, call) => {
  if (call.version === 0) return {};
  const types = request.resourceTypes.length > 0 ? new Set(request.resourceTypes) : RESOURCE_TYPES;
  if ([...types].some((type) => !RESOURCE_TYPES.has(type))) return { errorCode: ErrorCode.UNSUPPORTED_VERSION };
  return list(types, services, call).catch(refused);
});

async function list(types: ReadonlySet<number>, services: Services, call: Call): Promise<Reply> {
  const others = [...types].filter((type) => type !== ResourceType.topic);
  const lists = others.map(async (resourceType) =>
    (await namesOf(resourceType, services)).map((resourceName) => ({ resourceType, resourceName })),
  );
  const configResources = (await Promise.all(lists)).flat();
  if (!types.has(ResourceType.topic)) return { configResources };
  const encodedConfigResources = await listAll(
    ListConfigResourcesResponseConfigResourcesItem,
    (topics) => topics.map(({ name }) => ({ resourceType: ResourceType.topic, resourceName: name })),
    services,
    call,
  );
  return { configResources, encodedConfigResources };
}

async function namesOf(type: number, { groupConfigs, node }: Services): Promise<string[]> {
  if (type === ResourceType.group) return groupConfigs.groupIds();
  return type === ResourceType.clientMetrics ? [] : [String(node.id)];
}
