// A client is told the addresses of the listener that it came by, and nothing of gateways that lack it.
import { ErrorCode } from '../protocol/errors.ts';
import type { MetadataResponseTopicsPartitionsInput as PartitionReply } from '../protocol/generated/messages.ts';
import { MAIN_LISTENER, type Session } from '../security/session.ts';
import type { Node, Placement } from '../storage/placement.ts';

export function nodeFor(node: Node | undefined, { entrance }: Session): Node | undefined {
  if (!node || entrance.name === MAIN_LISTENER) return node;
  const endpoint = node.listeners?.find(({ name }) => name === entrance.name);
  return endpoint && { id: node.id, host: endpoint.host, port: endpoint.port };
}

export function clusterFor(placement: Placement, session: Session): { nodes: Node[]; controllerId: number } {
  const nodes = placement.nodes.flatMap((node) => nodeFor(node, session) ?? []);
  const controller = nodes.find(({ id }) => id === placement.controllerId) ?? nodes[0];
  return { nodes, controllerId: controller?.id ?? -1 };
}

/** As in Kafka, a leader that lacks the client's listener is no leader to it, and counts as offline. */
export function hideUnreachableLeaders(
  topics: { partitions?: readonly PartitionReply[] | undefined }[],
  placement: Placement,
  session: Session,
  errorCode: ErrorCode = ErrorCode.LEADER_NOT_AVAILABLE,
): void {
  const lacking = new Set(placement.nodes.filter((node) => !nodeFor(node, session)).map(({ id }) => id));
  if (lacking.size === 0) return;
  for (const partition of topics.flatMap(({ partitions }) => partitions ?? [])) {
    const { leaderId = -1 } = partition;
    if (lacking.has(leaderId)) Object.assign(partition, { errorCode, leaderId: -1, offlineReplicas: [leaderId] });
  }
}
