import assert from 'node:assert/strict';
import test from 'ava';
import fc from 'fast-check';
import { SWEEP_INTERVAL_MS } from '../../../src/coordinator/group-machine.ts';
import { ErrorCode, refusal } from '../../../src/protocol/errors.ts';
import { GROUP, NON_MEMBER, offset, Rig, unlessNotFound } from '../support/rig.ts';
import { ClassicConsumer, keysOf } from './support/classic-consumer.ts';
import { compacted } from './support/compact.ts';
import { Consumer } from './support/consumer.ts';

const slot = fc.nat(3);
const topic = fc.constantFrom('t', 'u', 'v');
const names = fc.subarray(['t', 'u', 'v'], { minLength: 1 });
const actionOf = (...kinds: string[]) =>
  fc.oneof(
    { weight: 12, arbitrary: fc.record({ do: fc.constant('beat'), slot }) },
    { weight: 2, arbitrary: fc.record({ do: fc.constant('round') }) },
    { weight: 5, arbitrary: fc.record({ do: fc.constant('start'), slot, kind: fc.constantFrom(...kinds), names }) },
    { weight: 3, arbitrary: fc.record({ do: fc.constantFrom('miss reply', 'leave', 'crash'), slot }) },
    fc.record({ do: fc.constant('subscribe'), slot, names }),
    fc.record({ do: fc.constantFrom('create', 'grow', 'delete', 'commit'), topic }),
    fc.record({ do: fc.constantFrom('restart', 'wait') }),
  );
type Action = ReturnType<typeof actionOf> extends fc.Arbitrary<infer Value> ? Value : never;
type Client = Consumer | ClassicConsumer;

/** Up to four clients that keep to their protocols. The last two are static. */
class World {
  readonly rig = new Rig();
  readonly #clients = new Map<number, Client>();
  readonly #names = new Map<Client, string[]>();
  #startCount = 0;

  constructor() {
    for (const name of ['t', 'u']) this.rig.topics.create(name);
  }

  async act(action: Action): Promise<void> {
    const { rig } = this;
    if ('slot' in action) return this.#actOnClient(action);
    if ('topic' in action) {
      const found = rig.topics.live.get(action.topic);
      if (!found) rig.topics.create(action.topic, 3);
      else if (action.do === 'grow') rig.topics.grow(found, found.partitionCount + 1);
      else if (action.do === 'delete') rig.topics.delete(found);
      else await rig.commit(NON_MEMBER, [offset(found, 0, 1n)]);
      return rig.advance();
    }
    if (action.do === 'restart') rig.restart();
    else if (action.do === 'wait') await this.run(6);
    else await this.#round();
  }

  /** Lets time pass, slowly enough that no running client misses a timeout. */
  async run(stepCount: number): Promise<void> {
    for (let step = 0; step < stepCount; step++) {
      for (let round = 0; round < 2; round++) await this.#round();
      await this.rig.advance(4000);
    }
  }

  /** Every subscribed partition is owned, and by a subscriber. */
  assertConverged(): void {
    const wanted = (client: Client) =>
      keysOf(
        [...this.rig.topics.live.values()]
          .filter(({ name }) => this.#names.get(client)!.includes(name))
          .map(({ id, partitionCount }) => ({ topicId: id, partitions: [...Array(partitionCount).keys()] })),
      );
    const clients = [...this.#clients.values()];
    for (const client of clients) assert(keysOf(client.owned).every((key) => wanted(client).includes(key)));
    assert.deepEqual(new Set(this.#owned()), new Set(clients.flatMap(wanted)));
  }

  async #actOnClient(action: Action & { slot: number }): Promise<void> {
    const client = this.#clients.get(action.slot);
    if (action.do === 'start' || action.do === 'leave' || action.do === 'crash') {
      this.#clients.delete(action.slot);
      const leavesForNow = action.do === 'start' && action.slot >= 2;
      if (action.do !== 'crash') await client?.leave(leavesForNow ? -2 : -1).catch(refusal);
      if (action.do === 'start') await this.#start(action.slot, action.kind, action.names);
    } else if (client) {
      if (action.do === 'subscribe') this.#subscribe(client, action.names);
      else if (action.do === 'miss reply' && client instanceof Consumer) await client.sendAll().catch(refusal);
      else await this.#beat(client);
    }
  }

  async #start(at: number, kind: string, topics: string[]): Promise<void> {
    const instanceId = at >= 2 ? `instance ${at}` : null;
    const client =
      kind === 'eager' || kind === 'cooperative'
        ? new ClassicConsumer(this.rig, { instanceId, isCooperative: kind === 'cooperative' })
        : new Consumer(this.rig, `m${this.#startCount++}`, {
            instanceId,
            serverAssignor: kind === 'range' ? kind : null,
            subscribedTopicRegex: kind === 'pattern' ? '.' : null,
          });
    this.#clients.set(at, client);
    this.#subscribe(client, topics);
    await this.#beat(client);
  }

  #subscribe(client: Client, topics: string[]): void {
    this.#names.set(client, topics);
    if (client instanceof ClassicConsumer) client.topics = topics;
    else if (!client.settings.subscribedTopicRegex) client.settings.subscribedTopicNames = topics;
    else Object.assign(client.settings, { subscribedTopicNames: [], subscribedTopicRegex: topics.join('|') });
  }

  async #round(): Promise<void> {
    for (const client of this.#clients.values()) await this.#beat(client);
  }

  async #beat(client: Client): Promise<void> {
    await client.beat().catch((error) => {
      const { code } = refusal(error);
      const mayRejoin = [ErrorCode.FENCED_MEMBER_EPOCH, ErrorCode.UNRELEASED_INSTANCE_ID] as number[];
      assert(mayRejoin.includes(code) || (client as Consumer).epoch === 0, error);
      Object.assign(client, { epoch: 0, owned: [] });
    });
    const owned = this.#owned();
    assert.equal(new Set(owned).size, owned.length, 'a partition has two owners');
  }

  #owned(): string[] {
    const live = [...this.rig.topics.live.values()].map(({ id }) => id);
    return [...this.#clients.values()].flatMap(({ owned }) => keysOf(owned.filter((o) => live.includes(o.topicId))));
  }
}

/** A classic group's rebalance is not recorded, so only its kind is compared. */
async function snapshot({ groups }: Rig) {
  const group = await groups.describeConsumer(GROUP).catch(unlessNotFound);
  return {
    kinds: (await groups.list()).map(({ groupType }) => groupType),
    group: { ...group, members: group?.members!.toSorted((a, b) => (a.memberId! < b.memberId! ? -1 : 1)) },
    offsets: new Set(await groups.offsets.fetch(GROUP, null)),
  };
}

for (const [title, kinds] of [
  ['on the consumer protocol', ['uniform', 'uniform', 'range', 'pattern']],
  ['on both protocols', ['uniform', 'pattern', 'eager', 'cooperative']],
] as const) {
  test(`members ${title} never share a partition, converge, and replay alike from a compacted log`, async (t) => {
    const actions = fc.array(actionOf(...kinds), { minLength: 20, maxLength: 70, size: 'max' });
    const compaction = fc.record({ share: fc.constantFrom(0, 0.3, 0.7, 1, 1), keepsTombstones: fc.boolean() });
    const property = fc.asyncProperty(actions, compaction, async (script, how) => {
      const world = new World();
      const { rig } = world;
      for (const action of script) await world.act(action);
      const replayed = new Rig({ log: compacted(rig.log, how), topics: rig.topics });
      assert.deepEqual(await snapshot(replayed), await snapshot(rig));
      await world.run(26);
      world.assertConverged();

      // With every client gone, only the sweep's timers remain, one for each shard.
      await rig.advance(SWEEP_INTERVAL_MS);
      assert.equal(rig.clock.timerCount, rig.log.partitionCount);
    });
    await t.notThrowsAsync(fc.assert(property, { seed: 848, numRuns: 30, includeErrorInReport: true }));
  });
}
