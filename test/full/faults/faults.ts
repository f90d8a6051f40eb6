// Each fault does its harm, undoes it, and resolves once that is undone.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, ClusterGateway, Way } from '../../../tools/services/cluster.ts';
import type { RelayState } from '../../../tools/services/relay.ts';

export const LEASE_MS = 3000;

/** Parts of the statements that flush a journal, which carry the clients' names, and that end a transaction. */
const FLUSH = /(producer|transactor|copier)-/;
const COMMIT = /\bcommit\b/i;

export interface Blow {
  cluster: Cluster;
  victim: ClusterGateway;
  /** From 0 to 1, by the seed. */
  dice: number;
  onRefusal(error: Error): void;
}

const underLease = ({ dice }: Blow) => sleep(LEASE_MS * (0.2 + 0.7 * dice));
const overLease = ({ dice }: Blow) => sleep(LEASE_MS * (1.5 + 1.5 * dice));
const aroundLease = ({ dice }: Blow) => sleep(LEASE_MS * (0.3 + 2.2 * dice));

function freeze(lasts: typeof overLease) {
  return async (blow: Blow) => {
    blow.victim.signal('SIGSTOP');
    await lasts(blow);
    blow.victim.signal('SIGCONT');
  };
}

function sever(state: RelayState, ways: Way[], ofAll = false) {
  return async (blow: Blow) => {
    const relays = (ofAll ? blow.cluster.gateways : [blow.victim]).flatMap((each) =>
      ways.map((way) => each.relays[way]),
    );
    for (const relay of relays) relay.set(state);
    await aroundLease(blow);
    // Half of the holes deliver what they swallowed.
    if (Math.floor(blow.dice * 1000) % 2) for (const relay of relays) relay.set('cut');
    for (const relay of relays) relay.set('open');
  };
}

function loseReplies(way: Way, pattern: RegExp) {
  return async (blow: Blow) => {
    blow.victim.relays[way].loseRepliesTo(pattern);
    await underLease(blow);
    blow.victim.relays[way].set('open');
  };
}

/** During another fault, a gateway may rightly refuse an operator, or refuse to start. */
const ask = ({ victim, onRefusal }: Blow, path: string, body: object) => victim.admin(path, body).catch(onRefusal);
const restart = ({ victim, onRefusal }: Blow) => victim.start().catch(onRefusal);

/** These leave one gateway's process stopped for a while. */
export const PROCESS_FAULTS = {
  async 'kill -9 and a wiped disk'(blow: Blow) {
    await blow.victim.stop('SIGKILL');
    await Promise.all([blow.victim.wipeDisk(), sleep(2 * LEASE_MS * blow.dice)]);
    await restart(blow);
  },
  'freeze over the lease': freeze(overLease),
  'freeze under the lease': freeze(underLease),
  'SIGTERM and restart': (blow: Blow) => blow.victim.stop('SIGTERM').then(() => restart(blow)),
};

export const FAULTS = {
  ...PROCESS_FAULTS,
  async drain(blow: Blow) {
    await ask(blow, '/drain', {});
    await underLease(blow);
    await ask(blow, '/drain', { undo: true });
  },
  eviction: (blow: Blow) => ask(blow, '/offload', { evict: true }),
  'cut from PostgreSQL': sever('cut', ['catalog']),
  'black hole to PostgreSQL': sever('hole', ['catalog']),
  'cut from clients and peers': sever('cut', ['clients']),
  'black hole to clients and peers': sever('hole', ['clients']),
  'black hole to everything': sever('hole', ['catalog', 'bucket', 'clients']),
  'black hole to the bucket': sever('hole', ['bucket']),
  'bucket outage': sever('cut', ['bucket'], true),
  'lost replies to flushes': loseReplies('catalog', FLUSH),
  'lost replies to commits': loseReplies('catalog', COMMIT),
  'lost replies to uploads': loseReplies('bucket', /^PUT /),
  'lost replies to clients': loseReplies('clients', FLUSH),
  'fast PostgreSQL restart': (blow: Blow) => blow.cluster.postgres.restart('fast', () => aroundLease(blow)),
  'immediate PostgreSQL restart': (blow: Blow) => blow.cluster.postgres.restart('immediate', () => aroundLease(blow)),
};

export type FaultName = keyof typeof FAULTS;
