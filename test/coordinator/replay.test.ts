import test from 'ava';
import fc from 'fast-check';
import { SWEEP_INTERVAL_MS } from '../../src/coordinator/group-machine.ts';
import { groupRecordFormat } from '../../src/coordinator/group-records.ts';
import { refusal } from '../../src/protocol/errors.ts';
import { MemoryStateLog } from './support/memory-state-log.ts';
import { GROUP, isPending, NON_MEMBER, offset, protocols, Rig, type Sender, unlessNotFound } from './support/rig.ts';

const client = fc.nat(3);
const topic = fc.constantFrom('x', 'y');
const action = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ do: fc.constant('join'), client, preference: fc.constantFrom('ab', 'ba', 'a') }),
  },
  { weight: 6, arbitrary: fc.record({ do: fc.constant('settle') }) },
  { weight: 6, arbitrary: fc.record({ do: fc.constantFrom('sync', 'heartbeat', 'leave', 'forget'), client }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constant('commit'), client, topic, at: fc.bigInt(-1n, 2n ** 63n - 1n) }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('wait'), ms: fc.constantFrom(1000, 9000, 30_000, 600_000) }) },
  fc.record({ do: fc.constant('recreate'), topic }),
  fc.record({ do: fc.constantFrom('delete', 'restart', 'fail next') }),
);
type Action = typeof action extends fc.Arbitrary<infer Value> ? Value : never;

/** Four clients, two of them static, that send whatever they are told to. */
class Clients {
  readonly rig: Rig;
  readonly replies: Promise<unknown>[] = [];
  readonly #senders: Sender[] = [null, null, 'c', 'd'].map((groupInstanceId) => ({ groupInstanceId }));

  constructor(delayMs: number) {
    this.rig = new Rig({ delayMs, log: new MemoryStateLog(1) });
    for (const name of ['x', 'y']) this.rig.topics.create(name);
  }

  async act(action: Action): Promise<void> {
    const { rig } = this;
    const index = 'client' in action ? action.client : 0;
    const sender = this.#senders[index];
    if (action.do === 'join') this.#join(index, action.preference);
    else if (action.do === 'settle') await this.#settle();
    else if (action.do === 'forget') this.#senders[index] = { groupInstanceId: sender.groupInstanceId };
    else if (action.do === 'wait') await rig.advance(action.ms);
    else if (action.do === 'restart') rig.restart();
    else if (action.do === 'delete') this.#send(rig.groups.delete(GROUP));
    else if (action.do === 'commit') {
      const offsets = [offset(rig.topics.live.get(action.topic)!, index, action.at, 'é')];
      this.#send(rig.commit(sender.memberId ? sender : NON_MEMBER, offsets));
    } else if (action.do === 'recreate') {
      rig.topics.delete(rig.topics.live.get(action.topic)!);
      rig.topics.create(action.topic);
    } else if (action.do !== 'fail next') this.#send(rig[action.do](sender));
    await rig.advance();
    rig.log.writes = action.do === 'fail next' ? 'fail' : 'store';
  }

  #send(reply: Promise<unknown>): void {
    this.replies.push(reply.catch(refusal));
  }

  #join(index: number, preference: string): void {
    const { groupInstanceId } = this.#senders[index];
    const join = this.rig.join(this.#senders[index], {
      protocols: protocols(...preference),
      takesMemberId: index === 0,
    });
    this.#send(join.then((reply) => (this.#senders[index] = { ...reply, groupInstanceId })));
  }

  /** Chance alone would seldom finish a rebalance. */
  async #settle(): Promise<void> {
    this.#senders.forEach(({ memberId }, index) => memberId && this.#join(index, 'ab'));
    await this.rig.advance(6000);
    for (const sender of this.#senders) this.#send(this.rig.sync(sender));
  }
}

async function observe({ groups }: Rig) {
  return {
    group: await groups.describe(GROUP).catch(unlessNotFound),
    offsets: await groups.offsets.fetch(GROUP, null),
  };
}

test('whatever clients do, the log replays to the live state and every request is answered', async (t) => {
  const statesCompared = new Set<string | undefined>();
  const history = fc.array(action, { minLength: 10, maxLength: 40 });
  const property = fc.asyncProperty(history, fc.constantFrom(0, 3000), async (actions, delayMs) => {
    const clients = new Clients(delayMs);
    const { rig } = clients;
    for (const each of actions) {
      await clients.act(each);
      if (each.do === 'fail next') continue;
      const live = await observe(rig);
      const log = new MemoryStateLog(1);
      log.stored.push(...rig.log.stored);
      const replayed = await observe(new Rig({ log, topics: rig.topics }));
      t.deepEqual(replayed.offsets, live.offsets);
      t.is(replayed.group === undefined, live.group === undefined);
      // A rebalance under way is not recorded.
      if (live.group?.groupState?.endsWith('Rebalance')) continue;
      t.deepEqual(replayed.group, live.group);
      statesCompared.add(live.group?.groupState);
    }
    rig.log.writes = 'store';
    await rig.state();
    await rig.advance(SWEEP_INTERVAL_MS);
    t.false(await isPending(Promise.all(clients.replies)));
    t.deepEqual((await rig.memberIds()) ?? [], []);
    t.is(rig.clock.timerCount, 1, 'only the sweep is left');
  });
  await fc.assert(property, { seed: 848, numRuns: 150 });
  t.deepEqual(statesCompared, new Set([undefined, 'Empty', 'Stable']));
});

test('an offset that is written over the one before has the bytes that it would have by itself', (t) => {
  const record = fc.record({
    type: fc.constant('offset' as const),
    key: fc.record({ group: mostly('g', 'other'), topic: mostly('t', 'ü'), partition: fc.integer() }),
    value: fc.option(
      fc.record({
        offset: fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(-1n, 2n ** 40n)),
        leaderEpoch: fc.integer(),
        metadata: mostly('', 'note'),
        commitTimestamp: mostly(1, 2),
        expireTimestamp: mostly(-1, 5),
        topicId: mostly('A'.repeat(22), `${'B'.repeat(21)}A`),
      }),
    ),
  });
  for (const each of fc.sample(record, { seed: 7, numRuns: 1000 })) {
    t.deepEqual(groupRecordFormat.encodeBriefly!(each), groupRecordFormat.encode(each));
  }
});

function mostly<Value>(usual: Value, rare: Value) {
  return fc.constantFrom(...Array<Value>(9).fill(usual), rare);
}
