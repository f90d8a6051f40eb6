import type { GatewayAddress } from '../catalog/endpoints.ts';
import type { ListedTopic } from './topic-listing.ts';
import type { Topic } from './topics.ts';

/** A gateway as clients see it. */
export interface Node extends GatewayAddress {
  id: number;
}

export interface Leader {
  /** -1 while no gateway is known to serve it. */
  nodeId: number;
  /** Higher with every change of leader. */
  epoch: number;
}

export interface Move {
  topicId: string;
  partition: number;
  fromNodeId: number;
  toNodeId: number;
}

/** Which gateway serves which partition, as far as this one knows. One machine is a cluster of one that serves all. */
export interface Placement {
  readonly self: Node;
  /** The live gateways, by id. */
  readonly nodes: readonly Node[];
  /** Any gateway takes admin requests. This is the one that clients are told to ask. */
  readonly controllerId: number;
  /** What the gateways of a cluster know, and no client does. */
  readonly secret: string | undefined;
  leaderOf(topic: ListedTopic, index: number): Leader;
  /** Whether this gateway may load the partition and append to it now. False from the start of a hand-over. */
  leads(topic: ListedTopic, index: number): boolean;
  /**
   * Learns of the moves that have been made until now, and waits a little for this gateway's hand-overs. It comes
   * before turning a client away, who may know better or will ask at once who leads now. It never fails.
   */
  settle(): Promise<void>;
  /**
   * Calls `listener` in the tick in which `leads` or a leader's epoch changes for some partitions. Those that are no
   * longer led have been unloaded by then, and appending to them fails with NOT_LEADER_OR_FOLLOWER.
   */
  onChanged(listener: () => void): void;
  /** Asks for one partition to go to a live gateway, or with null gives up such a move. Throws a KafkaError. */
  move(topic: Topic, index: number, nodeId: number | null): Promise<void>;
  /** Those that were asked for and are not done. */
  readonly moves: readonly Move[];
}

/** Whether partitions can come and go. */
export function isShared({ secret }: Placement): boolean {
  return secret !== undefined;
}

export function solePlacement(self: Node, epochOf: (topic: ListedTopic, index: number) => number): Placement {
  return {
    ...{ self, nodes: [self], controllerId: self.id, secret: undefined, moves: [] },
    leaderOf: (topic, index) => ({ nodeId: self.id, epoch: epochOf(topic, index) }),
    leads: () => true,
    settle: () => Promise.resolve(),
    onChanged: () => {},
    move: () => Promise.resolve(),
  };
}
