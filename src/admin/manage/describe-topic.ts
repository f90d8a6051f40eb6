import { topicConfigEntries } from '../../gateway/handlers/configs/config-entries.ts';
import type { Topic } from '../../storage/topics.ts';
import { VarveError } from '../../system/errors.ts';
import { groupBy } from '../../system/group-by.ts';
import type { RouteCall } from '../route.ts';
import type { AdminServices } from '../services.ts';
import { Gateways } from './gateways.ts';
import { describePartition, SLICE_COUNT } from './history.ts';
import { LATEST, offsetsAt, placesOf, sizesOf } from './leaders.ts';
import { topicSizes } from './list-topics.ts';
import type { PartitionDetail, TopicReply } from './replies.ts';
import { seenBy } from './visibility.ts';

export interface Page {
  from: number;
  limit: number;
}

export function noSuchTopic(name: string): VarveError {
  return new VarveError(
    'missing',
    `There is no topic ${JSON.stringify(name.slice(0, 249))}. Check the name with "varve topics list".`,
  );
}

export async function topicNamed({ topics }: AdminServices, name: string): Promise<Topic> {
  const topic = await topics.byName(name);
  if (!topic) throw noSuchTopic(name);
  return topic;
}

async function describePartitions(
  { inventory: { catalog } }: AdminServices,
  gateways: Gateways,
  topic: Topic,
  [from, to]: [number, number],
): Promise<PartitionDetail[]> {
  const places = placesOf(topic, from, to);
  // The leaders first: what is sealed meanwhile then shows up once, as an extent.
  const [ends, sizes] = await Promise.all([offsetsAt(gateways, places, LATEST), sizesOf(gateways, places)]);
  const spans = groupBy(
    await catalog.tierSpans({ topicId: topic.id, from, to }, SLICE_COUNT),
    (span) => span.partition,
  );
  const states = await catalog.partitionStates(
    topic.id,
    places.map(({ partition }) => partition),
  );
  return places.map(({ partition }, at) => {
    const { startOffset, endOffset: sealedEnd } = states[at]!;
    const endOffset = ends.values[at];
    const live = endOffset === undefined ? undefined : { endOffset, sizeBytes: sizes.values[at] ?? 0 };
    return {
      partition,
      leader: gateways.services.log.placement.leaderOf(topic, partition).nodeId,
      ...describePartition({ startOffset, sealedEnd, spans: spans.get(partition) ?? [], live }),
    };
  });
}

export async function describeTopic(call: RouteCall, name: string, { from, limit }: Page): Promise<TopicReply> {
  const { services } = call;
  const topic = await topicNamed(services, name);
  const { id, partitionCount, internal, namespace = null } = topic;
  const to = Math.min(from + limit, partitionCount);
  const configs = seenBy(call, 'topic', 'describeConfigs')(name)
    ? topicConfigEntries(topic, services.kafka.services).map(({ name, value }) => ({
        name,
        value,
        isSet: Object.hasOwn(topic.configs, name),
      }))
    : null;
  return Gateways.use(services.kafka, async (gateways) => {
    const partitions = await describePartitions(services, gateways, topic, [from, to]);
    // The whole topic's size comes with the first page only, or paging would cost the square of its partitions.
    const [sizeBytes = null] = from === 0 ? await topicSizes(gateways, [topic]) : [];
    const next = to < partitionCount ? to : null;
    return { name, id, partitionCount, internal, sizeBytes, namespace, configs, partitions, next };
  });
}
