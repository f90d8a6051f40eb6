// Producers commit and abort while partitions and coordinators move, gateways are fenced, and requests between
// gateways are lost, or arrive long after their senders gave up. The seed makes the choices, but not the timing.
import test from 'ava';
import { committedOffset, PROTOCOLS, Transactor } from '../../gateway/transactions/support.ts';
import { Dice } from '../../simulation/world/dice.ts';
import { until } from '../../support/records.ts';
import { coordinatorPlace, GROUP_PLACE, startTransactionCluster, type Passage, type Place } from './support.ts';

const PARTITIONS = [0, 1, 2];
const FIRST_SEED = Number(process.env.VARVE_SEED ?? 1);
const TRANSACTIONS = Number(process.env.VARVE_TRANSACTIONS ?? 10);

for (const [position, offsetsProtocol] of PROTOCOLS.entries()) {
  const seed = FIRST_SEED + position;

  test(`consumers get exactly what was committed, whatever moves (seed ${seed})`, async (t) => {
    const cluster = await startTransactionCluster(t, { partitions: PARTITIONS.length });
    const { wire, tap, gateways } = cluster;
    const dice = new Dice(seed);
    const delayed: Passage[] = [];
    tap.pass = async (passage) => {
      const fate = dice.weighted({ arrives: 16, delayed: 1, unanswered: 1 });
      if (fate === 'arrives') return passage.send();
      if (fate === 'delayed') delayed.push(passage);
      else await passage.send();
      throw new Error('The connection broke.');
    };
    const deliverDelayed = () => Promise.allSettled(delayed.splice(0).map(({ send }) => send()));
    const producers = await Promise.all(PROTOCOLS.map((protocol) => Transactor.start(wire, protocol, protocol)));
    const places: Place[] = [...PARTITIONS.map((index): Place => ['t', index]), GROUP_PLACE];
    places.push(...PROTOCOLS.map(coordinatorPlace));
    const expected = PARTITIONS.map((): string[] => []);
    let expectedOffset = -1;

    const mishaps = new Dice(seed + 100);
    let disturbing: Promise<unknown> | undefined;
    let turn = 0;

    async function areAllServing() {
      const rows = (await cluster.catalog.clusterView()).gateways;
      return rows.length === gateways.length && rows.every(({ state }) => state === 'serving');
    }

    /** One at a time, alongside the producers' requests. */
    function disturb() {
      if (disturbing) return;
      const gateway = mishaps.below(gateways.length);
      const mishap =
        turn++ % 12 === 3
          ? gateways[gateway].fence().then(() => until(areAllServing))
          : cluster.askToMove(mishaps.oneOf(places), gateway);
      disturbing = mishap.finally(() => (disturbing = undefined));
    }

    async function run(producer: Transactor, own: Dice) {
      for (let number = 0; number < TRANSACTIONS; number++) {
        const commits = own.chance(0.6);
        const written = Array.from({ length: 1 + own.below(3) }, () => own.oneOf(PARTITIONS));
        const replies = [];
        for (const [count, partition] of written.entries()) {
          const value = `${producer.protocol} ${number} ${count}`;
          replies.push(await producer.send(value, [partition]));
          if (commits) expected[partition].push(value);
          void deliverDelayed();
          disturb();
        }
        if (producer.protocol === offsetsProtocol) {
          replies.push(await producer.sendOffset(number));
          if (commits) expectedOffset = number;
        }
        replies.push(await producer.end(commits));
        t.deepEqual(new Set(replies), new Set(['NONE']));
      }
      await cluster.completed(producer.transactionalId);
    }

    await Promise.all(producers.map((each, index) => run(each, new Dice(seed + 200 + index))));
    await Promise.all([disturbing, deliverDelayed()]);
    for (const partition of PARTITIONS) {
      const values = await cluster.settledValues(partition);
      for (const protocol of PROTOCOLS) {
        const isOwn = (value: string) => value.startsWith(protocol);
        t.deepEqual(values.filter(isOwn), expected[partition].filter(isOwn));
      }
    }
    t.is(await committedOffset(wire), expectedOffset);
  });
}
