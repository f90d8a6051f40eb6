import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import { pino } from 'pino';
import { ArchiveWatch } from '../../src/cluster/archive-watch.ts';
import { FakeClock } from '../support/fake-clock.ts';

const LEASE_MS = 3000;

/** Three gateways with a slot each. `isAway` is asked with a gateway's epoch and the number of the lease. */
async function fencedWithin(leases: number, isAway: (epoch: number, lease: number) => boolean) {
  const clock = new FakeClock(0);
  const epochs = [1, 2, 3];
  const gateways = epochs.map((epoch) => ({ epoch, state: 'serving' }));
  const view = { gateways, slots: epochs.map((owner) => ({ owner })), stranded: [] };
  const fenced = new Set<number>();
  for (const epoch of epochs) {
    const others = () => view.stranded.filter((each) => each !== epoch);
    const catalog = {
      setStranded: async (isStranded) => void (view.stranded = isStranded ? [...others(), epoch] : others()),
      fenceStranded: async (other) => view.stranded.includes(other) && Boolean(fenced.add(other)),
    };
    const check = async () => (isAway(epoch, clock.now() / LEASE_MS) ? Promise.reject(new Error('Away.')) : undefined);
    const placement = { epoch, view, isCutOff: false, catchUp: async () => {} };
    const cache = { totals: { archivedSegments: 0 } };
    const logger = pino({ enabled: false });
    const storage = { checkDisk: async () => {} };
    new ArchiveWatch({ catalog, store: { check }, storage, cache, placement, clock, logger }, LEASE_MS).start();
  }
  for (let lease = 0; lease < leases; lease++) await nextTurn().then(() => clock.advance(LEASE_MS));
  return [...fenced];
}

test('a gateway that alone has lost the archive is fenced, unless that is brief', async (t) => {
  t.deepEqual(await fencedWithin(8, (epoch) => epoch === 2), [2]);
  t.deepEqual(await fencedWithin(40, (epoch, lease) => epoch === 2 && lease % 8 < 4), []);
});

test('an outage for all fences nobody, although it begins and ends for each at another time', async (t) => {
  t.deepEqual(await fencedWithin(80, (epoch, lease) => lease >= epoch && lease < 20 + 6 * epoch), []);
});

test('one that does not come back from it is fenced in the end', async (t) => {
  t.deepEqual(await fencedWithin(35, (epoch, lease) => epoch === 3 || lease < 10), [3]);
});
