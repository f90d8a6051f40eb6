import type { Logger } from 'pino';
import type { Api } from '../../protocol/codec.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import { AddPartitionsToTxn, WriteTxnMarkers } from '../../protocol/generated/messages.ts';
import type { AddPartitionsToTxnRequestTransactions } from '../../protocol/generated/messages.ts';
import type { WriteTxnMarkersRequestMarkers } from '../../protocol/generated/messages.ts';
import type { Node } from '../../storage/placement.ts';
import { formatAddress } from '../../system/address.ts';
import { messageOf } from '../../system/errors.ts';
import { Batcher } from './batcher.ts';
import { Link, type LinkParts } from './link.ts';
import type { Lane } from './proof.ts';

export type Check = AddPartitionsToTxnRequestTransactions;
export type Marking = WriteTxnMarkersRequestMarkers;

/** The answer to markers on a connection whose session is no longer current. */
export const STALE_SESSION = ErrorCode.FENCED_LEADER_EPOCH;

/** A restart of a peer is no news, so failures are told only once they have lasted this long. */
const QUIET_MS = 10_000;

export interface PeerParts extends LinkParts {
  logger: Logger;
}

/** Another gateway. Each request gives a code for each of its partitions, in order, and rejects if there is no answer. */
export class Peer {
  readonly node: Node;
  readonly #parts: PeerParts;
  readonly #links: Partial<Record<Lane, Link>> = {};
  readonly #checks = new Batcher((transactions: Check[]) => this.#sendChecks(transactions));
  readonly #markings = new Batcher((markers: Marking[]) => this.#sendMarkers(markers));
  #closedBy: Error | undefined;
  #failingSinceMs: number | undefined;

  constructor(parts: PeerParts, node: Node) {
    this.#parts = parts;
    this.node = node;
  }

  check(check: Check): Promise<number[]> {
    const weight = check.topics.reduce((sum, { partitions }) => sum + partitions.length, 0);
    return this.#checks.add(check, weight + check.transactionalId.length / 64);
  }

  /** NONE says that the marker is durable. */
  mark(marking: Marking): Promise<number[]> {
    const weight = marking.topics.reduce((sum, { partitionIndexes }) => sum + partitionIndexes.length, 0);
    return this.#markings.add(marking, weight);
  }

  close(): void {
    this.#closedBy = new Error('That gateway, or this one, has left the cluster.');
    for (const link of Object.values(this.#links)) link.close(this.#closedBy);
  }

  async #sendChecks(transactions: Check[]): Promise<number[][]> {
    const reply = await this.#call(this.#link('checks'), AddPartitionsToTxn, 5, { transactions });
    return reply.resultsByTransaction.map(({ topicResults }) =>
      topicResults.flatMap(({ resultsByPartition }) => resultsByPartition.map((each) => each.partitionErrorCode)),
    );
  }

  async #sendMarkers(markers: Marking[]): Promise<number[][]> {
    const link = this.#link('markers');
    const reply = await this.#call(link, WriteTxnMarkers, 2, { markers });
    const codes = reply.markers.map(({ topics }) =>
      topics.flatMap(({ partitions }) => partitions.map(({ errorCode }) => errorCode)),
    );
    if (codes.some((each) => each.includes(STALE_SESSION))) link.close(new Error('Its partitions have changed.'));
    return codes;
  }

  #link(lane: Lane): Link {
    if (this.#closedBy) throw this.#closedBy;
    const link = this.#links[lane];
    return link && !link.isClosed ? link : (this.#links[lane] = new Link(this.#parts, this.node, lane));
  }

  async #call<Input, Reply>(link: Link, api: Api<unknown, Input, Reply>, version: number, ask: Input): Promise<Reply> {
    try {
      const reply = await link.call(api, version, ask);
      this.#failingSinceMs = undefined;
      return reply;
    } catch (error) {
      const { clock, logger } = this.#parts;
      if (clock.now() - (this.#failingSinceMs ??= clock.now()) >= QUIET_MS && !this.#closedBy) {
        const { id, host, port } = this.node;
        logger.warn(`Transactions wait for gateway ${id} at ${formatAddress(host, port)}. ${messageOf(error)}`);
        this.#failingSinceMs = clock.now();
      }
      throw error;
    }
  }
}
