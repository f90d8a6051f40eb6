import { ErrorCode } from '../protocol/errors.ts';
import type { Session } from '../security/session.ts';
import { hasPartition } from '../storage/topics.ts';
import { nodeFor } from './addresses.ts';
import type { Services } from './handler.ts';
import { cachedTopic, type TopicRef } from './partition-lookup.ts';

interface CurrentLeader {
  leaderId: number;
  leaderEpoch: number;
}

/** Tells the client of one Produce or Fetch where its partitions are, which spares it a Metadata request (KIP-951). */
export class Redirects {
  /** Of every leader that was named. */
  readonly nodeEndpoints: { nodeId: number; host: string; port: number }[] = [];
  readonly #services: Services;
  readonly #session: Session;

  constructor(services: Services, session: Session) {
    this.#session = session;
    this.#services = services;
  }

  /** The leader to name with an error, if it is one that a better leader cures. */
  leaderFor(ref: TopicRef, index: number, code: ErrorCode): CurrentLeader | undefined {
    if (code !== ErrorCode.NOT_LEADER_OR_FOLLOWER && code !== ErrorCode.FENCED_LEADER_EPOCH) return undefined;
    const { placement } = this.#services.log;
    const topic = cachedTopic(this.#services, ref);
    if (!hasPartition(topic, index)) return undefined;
    const { nodeId, epoch } = placement.leaderOf(topic, index);
    const node = nodeFor(
      placement.nodes.find(({ id }) => id === nodeId),
      this.#session,
    );
    if (!node || (nodeId === placement.self.id && code === ErrorCode.NOT_LEADER_OR_FOLLOWER)) return undefined;
    if (!this.nodeEndpoints.some((each) => each.nodeId === nodeId)) {
      this.nodeEndpoints.push({ nodeId, host: node.host, port: node.port });
    }
    return { leaderId: nodeId, leaderEpoch: epoch };
  }
}
