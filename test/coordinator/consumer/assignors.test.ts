import assert from 'node:assert/strict';
import test from 'ava';
import fc from 'fast-check';
import { ASSIGNORS } from '../../../src/coordinator/consumer/assignors/index.ts';
import type { Subscriber } from '../../../src/coordinator/consumer/assignors/pools.ts';
import { assignRanges } from '../../../src/coordinator/consumer/assignors/range.ts';
import { assignUniformly } from '../../../src/coordinator/consumer/assignors/uniform.ts';
import { fromList, toList, type Partitions } from '../../../src/coordinator/consumer/partitions.ts';
import { keysOf } from './support/classic-consumer.ts';

const SEEDED = { seed: 848, numRuns: 300 };
const IDS = ['a', 'b', 'c', 'd'];

const shape = (id: string, partitionCount: number) => ({ id, name: id, partitionCount });
const keys = (partitions: Partitions) => keysOf(toList(partitions));
const member = (id: string, topics: Subscriber['topics'], instanceId: string | null = null): Subscriber => ({
  ...{ id, instanceId, topics },
  previous: new Map(),
});

const topics = fc.tuple(...IDS.map((id) => fc.integer({ min: 1, max: 12 }).map((count) => shape(id, count))));
/** Previous targets may overlap, and may name topics and partitions that are gone. */
const previous = fc
  .array(fc.record({ topicId: fc.constantFrom(...IDS, 'gone'), partitions: fc.array(fc.nat(13)) }), { maxLength: 4 })
  .map(fromList);
const groups = topics.chain((all) =>
  fc
    .array(fc.record({ topics: fc.subarray(all), previous }), { minLength: 1, maxLength: 9 })
    .map((members) => members.map((each, index) => ({ ...member(`m${index}`, []), ...each }))),
);

function after(members: Subscriber[], targets: Map<string, Partitions>): Subscriber[] {
  return members.map((each) => ({ ...each, previous: targets.get(each.id)! }));
}

for (const [name, assign] of ASSIGNORS) {
  test(`${name} gives each partition to exactly one subscriber, and leaves its own result alone`, (t) => {
    const property = fc.property(groups, (members) => {
      const targets = assign(members);
      const allOf = (subscribed: Subscriber['topics']) =>
        subscribed.flatMap(({ id, partitionCount }) => Array.from({ length: partitionCount }, (_, n) => `${id}/${n}`));
      for (const { id, topics } of members) assert(keys(targets.get(id)!).every((key) => allOf(topics).includes(key)));
      const wanted = new Set(members.flatMap(({ topics }) => allOf(topics)));
      assert.deepEqual([...targets.values()].flatMap(keys).sort(), [...wanted].sort());
      assert.deepEqual(assign(after(members, targets)), targets);
    });
    t.notThrows(() => fc.assert(property, SEEDED));
  });
}

test('uniform leaves no partition with an owner that has two more than another subscriber', (t) => {
  const property = fc.property(groups, (members) => {
    const targets = assignUniformly(members);
    const load = (id: string) => keys(targets.get(id)!).length;
    for (const [owner, target] of targets) {
      const rivals = members.filter(({ topics }) => topics.some(({ id }) => target.has(id)));
      for (const { id } of rivals) assert(load(owner) - load(id) <= 1);
    }
  });
  t.notThrows(() => fc.assert(property, SEEDED));
});

test('with equal subscriptions, uniform moves only what newcomers need or leavers had', (t) => {
  const property = fc.property(topics, fc.integer({ min: 2, max: 20 }), (all, count) => {
    const fresh = Array.from({ length: count }, (_, index) => member(`m${index}`, all));
    const members = after(fresh, assignUniformly(fresh));
    const moved = (next: Subscriber[]) => {
      const targets = assignUniformly(next);
      return next.flatMap(({ id, previous }) => keys(previous).filter((key) => !keys(targets.get(id)!).includes(key)));
    };
    const total = all.reduce((sum, { partitionCount }) => sum + partitionCount, 0);
    assert.equal(moved([...members, member('new', all)]).length, Math.floor(total / (count + 1)));
    assert.deepEqual(moved(members.slice(1)), []);
  });
  t.notThrows(() => fc.assert(property, { ...SEEDED, numRuns: 100 }));
});

test('uniform gives a newcomer some of each topic', (t) => {
  const all = [shape('a', 4), shape('b', 4)];
  const first = [member('first', all)];
  const targets = assignUniformly([...after(first, assignUniformly(first)), member('new', all)]);
  t.deepEqual(keys(targets.get('new')!).sort(), ['a/2', 'a/3', 'b/2', 'b/3']);
});

test('uniform spreads 100,000 partitions from one member over 5,000', (t) => {
  const all = Array.from({ length: 100 }, (_, index) => shape(`t${index}`, 1000));
  const first = [member('first', all)];
  const others = Array.from({ length: 4999 }, (_, index) => member(`m${index}`, all));
  const targets = assignUniformly([...after(first, assignUniformly(first)), ...others]);
  t.deepEqual(new Set(Array.from(targets.values(), (target) => keys(target).length)), new Set([20]));
});

test('range splits like topics alike, with static members first and in the order of their instance ids', (t) => {
  const all = [shape('a', 5), shape('b', 5)];
  const targets = assignRanges([member('1', all), member('2', all, 'y'), member('3', all, 'x')]);
  t.deepEqual(
    ['3', '2', '1'].map((id) => keys(targets.get(id)!).join(' ')),
    ['a/0 a/1 b/0 b/1', 'a/2 a/3 b/2 b/3', 'a/4 b/4'],
  );
});

test('subscriptions that overlap share a topic, although each has its own object for it', (t) => {
  const shape = (id: string) => ({ id, name: id, partitionCount: 2 });
  const member = (id: string, ...topics: string[]) => ({
    id,
    instanceId: null,
    topics: topics.map(shape),
    previous: new Map(),
  });
  for (const assign of [assignRanges, assignUniformly]) {
    const targets = [...assign([member('a', 'x'), member('b', 'x', 'y')]).values()];
    t.deepEqual(targets.flatMap((target) => [...(target.get('x') ?? [])]).sort(), [0, 1]);
  }
});
