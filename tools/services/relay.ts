// A TCP proxy between two ports on loopback, which can fail as a network does.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** How long the server has to act on a request whose reply is to be lost. */
const DEAF_MS = 150;

/**
 * - `open`: everything passes;
 * - `cut`: connections are reset, and so are new ones;
 * - `hole`: nothing passes, not even a close. What was sent arrives late if `open` follows, and never after `cut`.
 */
export type RelayState = 'open' | 'cut' | 'hole';

export interface Relay {
  port: number;
  set(state: RelayState): void;
  /** Until the next `set`, a request that matches gets through, but its connection is reset instead of answering. */
  loseRepliesTo(pattern: RegExp): void;
  readonly lostReplies: number;
  close(): void;
}

export async function startRelay(targetPort: number): Promise<Relay> {
  const sockets = new Set<Socket>();
  /** What waits for a hole to close. A socket is paused once it has something here, which bounds it. */
  const held: (() => void)[] = [];
  let state: RelayState = 'open';
  let doomed: RegExp | undefined;
  let lostReplies = 0;

  function carry(from: Socket, to: Socket, passes: (bytes: Buffer) => boolean): void {
    const deliver = (step: () => void): unknown => (state === 'hole' ? held.push(step) : step());
    sockets.add(from);
    from.on('error', () => {});
    to.on('drain', () => from.resume());
    from.on('data', (bytes: Buffer) => {
      if (!passes(bytes)) return;
      from.pause();
      deliver(() => (to.write(bytes) || !to.writable) && from.resume());
    });
    from.on('close', () => {
      sockets.delete(from);
      deliver(() => to.resume().destroySoon());
    });
  }

  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return void near.on('error', () => {}).resetAndDestroy();
    const far = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    let isDeaf = false;
    carry(far, near, () => !isDeaf);
    carry(near, far, (bytes) => {
      if (isDeaf || !doomed?.test(bytes.toString('latin1'))) return true;
      lostReplies++;
      setTimeout(() => near.destroy(), DEAF_MS);
      return (isDeaf = true);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  function set(next: RelayState): void {
    state = next;
    doomed = undefined;
    if (state === 'hole') return;
    if (state === 'cut') for (const socket of sockets) socket.destroy();
    for (const step of held.splice(0)) step();
  }

  return {
    port: (server.address() as AddressInfo).port,
    set,
    loseRepliesTo: (pattern) => void (doomed = pattern),
    get lostReplies() {
      return lostReplies;
    },
    close() {
      set('cut');
      server.close();
    },
  };
}
