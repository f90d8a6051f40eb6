import type { Connection } from '../../client/connection.ts';
import type { Api } from '../../protocol/codec.ts';
import { SaslAuthenticate } from '../../protocol/generated/messages.ts';
import type { Node, Placement } from '../../storage/placement.ts';
import { formatAddress } from '../../system/address.ts';
import type { Clock } from '../../system/clock.ts';
import { AUTHENTICATE_VERSION, greet, proofFor, type Lane } from './proof.ts';

/** A peer that is taken over is given up at once. This is for one that keeps its lease but cannot be reached. */
export const PEER_TIMEOUT_MS = 5000;

export type PeerConnection = Pick<Connection, 'call' | 'close'>;

/** `signal` aborts when the connection is no longer wanted, which may be before it is open. */
export type OpenPeer = (address: string, signal: AbortSignal) => Promise<PeerConnection>;

export interface LinkParts {
  placement: Placement;
  clock: Clock;
  openPeer: OpenPeer;
}

/** Throws unless both this gateway and the one with that id show that they belong to the cluster. */
async function proveSelf(connection: PeerConnection, placement: Placement, id: number, lane: Lane): Promise<void> {
  const send = async (authBytes: Buffer | undefined): Promise<Buffer> => {
    const reply = authBytes && (await connection.call(SaslAuthenticate, AUTHENTICATE_VERSION, { authBytes }));
    if (!reply || reply.errorCode) throw new Error('What answers there is not that gateway: check its --advertise.');
    return reply.authBytes;
  };
  const greeting = greet({ nodeId: placement.self.id, lane });
  await send(proofFor(placement.secret!, id, greeting, await send(greeting)));
}

/** One authenticated connection to another gateway. Any failure closes it for good, and fails all that waits on it. */
export class Link {
  readonly #clock: Clock;
  readonly #closing = new AbortController();
  readonly #waiting = new Set<(error: Error) => void>();
  readonly #opened: Promise<PeerConnection>;
  #connection: PeerConnection | undefined;
  #closedBy: Error | undefined;

  constructor(parts: LinkParts, node: Node, lane: Lane) {
    this.#clock = parts.clock;
    this.#opened = this.#open(parts, node, lane);
    this.#opened.catch((error: Error) => this.close(error));
  }

  get isClosed(): boolean {
    return this.#closedBy !== undefined;
  }

  call<Input, Response>(api: Api<unknown, Input, Response>, version: number, request: Input): Promise<Response> {
    if (this.#closedBy) return Promise.reject(this.#closedBy);
    const cancel = this.#clock.after(PEER_TIMEOUT_MS, () =>
      this.close(new Error(`No answer in ${PEER_TIMEOUT_MS / 1000} s.`)),
    );
    return new Promise<Response>((resolve, reject) => {
      this.#waiting.add(reject);
      void this.#opened
        .then((connection) => connection.call(api, version, request))
        .then(resolve, (error: Error) => this.close(error))
        .then(() => this.#waiting.delete(reject));
    }).finally(cancel);
  }

  close(reason: Error): void {
    this.#closedBy ??= reason;
    this.#closing.abort();
    this.#connection?.close();
    for (const reject of this.#waiting) reject(this.#closedBy);
    this.#waiting.clear();
  }

  async #open({ placement, openPeer }: LinkParts, { id, host, port }: Node, lane: Lane): Promise<PeerConnection> {
    const connection = (this.#connection = await openPeer(formatAddress(host, port), this.#closing.signal));
    this.#closing.signal.throwIfAborted();
    await proveSelf(connection, placement, id, lane);
    return connection;
  }
}
