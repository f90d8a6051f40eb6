// Only a partition's leader knows its tail, so `varve segments` has the other gateways asked.
import { checkCode, TopicClient } from '../client/topic-client.ts';
import { Link, type LinkParts, type PeerConnection } from '../coordinator/peers/link.ts';
import type { PartitionEnd } from '../offload/extent-report.ts';
import { DescribeLogDirs, ListOffsets } from '../protocol/generated/messages.ts';
import type { Node, Placement } from '../storage/placement.ts';
import type { Topic } from '../storage/topics.ts';
import { formatAddress } from '../system/address.ts';

const TIMEOUT_MS = 10_000;
const LATEST = -1;

async function askAll(client: TopicClient, topic: Topic, placement: Placement): Promise<Map<number, PartitionEnd>> {
  const ends = new Map<number, PartitionEnd>();
  const far = [...Array(topic.partitionCount).keys()].filter((index) => !placement.leads(topic, index));
  for (const leader of new Set(far.map((index) => client.leaderOf(index)))) {
    const indexes = far.filter((index) => client.leaderOf(index) === leader);
    const partitions = indexes.map((partitionIndex) => ({ partitionIndex, timestamp: LATEST }));
    const offsets = await client.call(leader, ListOffsets, 2, {
      replicaId: -1,
      topics: [{ name: topic.name, partitions }],
    });
    const dirs = await client.call(leader, DescribeLogDirs, 1, {
      topics: [{ topic: topic.name, partitions: indexes }],
    });
    const sizes = new Map(
      dirs.results[0]?.topics[0]?.partitions.map((each) => [each.partitionIndex, each.partitionSize]),
    );
    for (const { partitionIndex, errorCode, offset } of offsets.topics[0]?.partitions ?? []) {
      checkCode(errorCode, `the end of partition ${partitionIndex}`);
      ends.set(partitionIndex, { endOffset: offset, sizeBytes: sizes.get(partitionIndex) ?? 0 });
    }
  }
  return ends;
}

function hostAndPort({ host, port }: Node): string {
  return formatAddress(host, port);
}

/** It asks as a gateway, because a client would have to sign in. */
function linkTo(address: string, parts: LinkParts): PeerConnection {
  const node = [parts.placement.self, ...parts.placement.nodes].find((each) => hostAndPort(each) === address);
  if (!node) throw new Error('it has left the cluster');
  const link = new Link(parts, node, 'reports');
  return { call: (...request) => link.call(...request), close: () => link.close(new Error('The report has ended.')) };
}

/** The ends of the partitions that other gateways lead. */
export async function farEnds(topic: Topic, parts: LinkParts): Promise<Map<number, PartitionEnd>> {
  const { placement } = parts;
  const open = (address: string): PeerConnection => linkTo(address, parts);
  const client = new TopicClient(hostAndPort(placement.self), topic.name, TIMEOUT_MS, { open });
  return client.retry(() => askAll(client, topic, placement)).finally(() => client.close());
}
