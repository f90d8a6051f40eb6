import pLimit from 'p-limit';
import type { OpenPeer } from '../../../src/coordinator/peers/link.ts';
import type { Life } from '../machine/life.ts';
import type { Host } from './host.ts';

const USUAL_MS = 1;
/** Longer than a caller waits. */
const LATE_MS = 8000;

const broken = () => new Error('The connection has broken.');

/** One process's connections to other gateways. What it has sent may arrive after it has hung up, or died. */
export function peerPort(from: Host, life: Life, find: (address: string) => Host): OpenPeer {
  const { faults, dice, clock } = life.world;
  return async (address, signal) => {
    const to = find(address);
    const isCut = () => from.cuts.has('peers') || to.cuts.has('peers');
    await life.pause('connect', USUAL_MS);
    const { gateway, life: theirs } = to;
    const connection = !isCut() && !theirs.isOver && gateway.connect();
    if (!connection) throw broken();
    const inTurn = pLimit(1);
    return {
      call: (api, version, request) =>
        inTurn(async () => {
          if (signal.aborted) throw broken();
          if (faults.strikes("peer's request that arrives late")) await clock.sleep(dice.below(LATE_MS));
          while (isCut() && !theirs.isOver) await clock.sleep(200);
          await theirs.unlessOver(theirs.pause(api.name, USUAL_MS));
          return gateway.call(api, version, request, connection);
        }).then(async (reply) => {
          await life.pause(api.name, USUAL_MS);
          if (!reply || isCut()) throw broken();
          return reply;
        }),
      close() {},
    };
  };
}
