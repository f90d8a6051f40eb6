import test from 'ava';
import fc from 'fast-check';
import { LoadWatch, planMoves } from '../../src/cluster/balance.ts';

const MB = 1e6;
const slotsOf = (ownerOf, loadOf = () => 0) =>
  Array.from({ length: 256 }, (_, id) => ({ id, owner: ownerOf(id), load: loadOf(id), isPinned: false }));

function balanced(slots, epochs) {
  const moves = planMoves(slots, epochs);
  return slots.map((slot) => ({ ...slot, owner: moves.get(slot.id) ?? slot.owner }));
}
const totals = (slots, epochs, weigh) =>
  epochs.map((epoch) => slots.reduce((sum, slot) => sum + (slot.owner === epoch ? weigh(slot) : 0), 0));

test('a new gateway takes its share from the others, and neighbouring slots stay apart', (t) => {
  const two = balanced(
    slotsOf(() => 1),
    [1, 2],
  );
  const three = balanced(two, [1, 2, 3]);
  t.deepEqual(totals(three, [1, 2, 3], () => 1).sort(), [85, 85, 86]);
  t.deepEqual(new Set(planMoves(two, [1, 2, 3]).values()), new Set([3]));
  for (let id = 0; id < 250; id++) t.is(new Set(three.slice(id, id + 6).map(({ owner }) => owner)).size, 3);
});

test('busy slots are spread although the counts are even', (t) => {
  const slots = slotsOf(
    (id) => 1 + (id % 2),
    (id) => (id < 16 && id % 2 === 0 ? MB : 0),
  );
  t.deepEqual(
    totals(balanced(slots, [1, 2]), [1, 2], ({ load }) => load),
    [4 * MB, 4 * MB],
  );
});

test('one hot slot does not travel, and a placed partition stays', (t) => {
  const slots = slotsOf(
    (id) => 1 + (id % 2),
    (id) => (id === 0 ? 100 * MB : 0),
  );
  t.is(planMoves(slots, [1, 2]).size, 0);
  const pinned = [256, 257].map((id) => ({ id, owner: 1, load: 100 * MB, isPinned: true }));
  t.deepEqual([...planMoves([...slots, ...pinned], [1, 2]).keys()], [0]);
});

test('whatever the loads, a plan never raises the highest, and comes to rest', (t) => {
  const slot = fc.record({
    owner: fc.integer({ min: 1, max: 4 }),
    load: fc.oneof(fc.constant(0), fc.integer({ min: 2e4, max: 1e8 })),
  });
  const property = fc.property(fc.array(slot, { maxLength: 256, size: 'max' }), (given) => {
    const epochs = [1, 2, 3, 4, 5];
    const slots = given.map((each, id) => ({ ...each, id, isPinned: false }));
    const after = balanced(slots, epochs);
    const [was, is] = [slots, after].map((each) => Math.max(...totals(each, epochs, ({ load }) => load)));
    return is <= was && planMoves(after, epochs).size === 0;
  });
  t.notThrows(() => fc.assert(property, { seed: 5, numRuns: 200 }));
});

test('load moves only for a gap that is wide, and lasts on the same gateway', (t) => {
  /** At which of the looks, 5 s apart, it would move. A load is on the first gateway, or if negative on the second. */
  function movesAt(loads: number[]) {
    const watch = new LoadWatch();
    const slotsAt = (load: number) => [{ id: 0, owner: load > 0 ? 1 : 2, load: Math.abs(load), isPinned: false }];
    return loads.flatMap((load, look) => (watch.isLopsided(slotsAt(load), [1, 2], look * 5000) ? [look] : []));
  }
  const repeated = (...loads: number[]) => Array(10).fill(loads).flat();
  t.deepEqual(movesAt(repeated(9 * MB)), [4, 9]);
  t.deepEqual(movesAt(repeated(MB / 2)), []);
  t.deepEqual(movesAt(repeated(9 * MB, 3 * MB, MB / 2)), []);
  t.deepEqual(movesAt(repeated(9 * MB, 9 * MB, -9 * MB)), []);
  const busy = slotsOf(
    (id) => 1 + (id % 2),
    (id) => (id % 2) * MB,
  );
  t.is(planMoves(busy, [1, 2], false).size, 0);
});
