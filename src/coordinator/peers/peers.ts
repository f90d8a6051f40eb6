import { Connection } from '../../client/connection.ts';
import type { Node } from '../../storage/placement.ts';
import { Signal } from '../../system/signal.ts';
import type { OpenPeer } from './link.ts';
import { Peer, type PeerParts } from './peer.ts';

const FIRST_PAUSE_MS = 2;
const LAST_PAUSE_MS = 500;

export const PEER_CLIENT_ID = 'varve-gateway';

export const openSystemPeer: OpenPeer = (address, signal) => Connection.open(address, PEER_CLIENT_ID, signal);

function isSameNode(a: Node, b: Node): boolean {
  return a.id === b.id && a.host === b.host && a.port === b.port;
}

/** The other gateways of the cluster. What waits for one fails as soon as that one is taken over. */
export class Peers {
  readonly #parts: PeerParts;
  readonly #peers = new Map<number, Peer>();
  readonly #changed = new Signal();
  #isStopped = false;

  constructor(parts: PeerParts) {
    this.#parts = parts;
    parts.placement.onChanged(() => this.#keep(parts.placement.nodes));
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  /** Nothing for this gateway itself, or for one that is not live. */
  get(nodeId: number): Peer | undefined {
    const { nodes, self } = this.#parts.placement;
    if (this.#isStopped || nodeId === self.id) return undefined;
    const node = !this.#peers.has(nodeId) && nodes.find(({ id }) => id === nodeId);
    if (node) this.#peers.set(nodeId, new Peer(this.#parts, node));
    return this.#peers.get(nodeId);
  }

  /** The wait after so many failures in a row. The first only learns of moves, and a move cuts the others short. */
  async pause(failureCount: number): Promise<void> {
    const { clock, placement } = this.#parts;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** failureCount, LAST_PAUSE_MS);
    if (failureCount > 1 && !this.#isStopped) await this.#changed.wait(clock, pauseMs);
    if (!this.#isStopped) await placement.settle();
  }

  stop(): void {
    this.#isStopped = true;
    this.#keep([]);
  }

  #keep(nodes: readonly Node[]): void {
    for (const [id, peer] of this.#peers) {
      if (nodes.some((node) => isSameNode(node, peer.node))) continue;
      this.#peers.delete(id);
      peer.close();
    }
    this.#changed.notify();
  }
}
