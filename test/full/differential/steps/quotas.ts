// Every quota names a user, a client id or an address that never connects, so none throttles the run.
import * as api from '../../../../src/protocol/generated/messages.ts';
import { Quota } from '../../../../src/security/quotas/entity.ts';
import type { Step, World } from '../world.ts';

const [EXACT, DEFAULT, ANY] = [0, 1, 2];
const { connection, ...clientQuotas } = Quota;

const part = (entityType: string, entityName: string | null) => ({ entityType, entityName });

/** A loopback address of this sequence's own, outside 127.0.0.0/16, where the connections come from. */
function addressOf({ prefix }: World) {
  const [a, b, c] = Buffer.from(prefix.slice(1, 7), 'hex');
  return `127.${a | 1}.${b}.${c}`;
}

function anyEntity(world: World) {
  const { random, prefix } = world;
  const [user, client, ip] = [
    part('user', `${prefix}u`),
    part('client-id', `${prefix}k`),
    part('ip', addressOf(world)),
  ];
  return random.mostly(
    random.pick([
      [user],
      [client],
      [ip],
      [user, client],
      [user, part('client-id', null)],
      [part('user', null), client],
    ]),
    ...[[], [part('user', '')], [part('group', prefix)], [user, ip]],
  );
}

function anyEntry(world: World) {
  const { random } = world;
  const entity = anyEntity(world);
  const keys = entity[0]?.entityType === 'ip' ? [connection] : Object.values(clientQuotas);
  const ops = random.several(2, () => ({
    key: random.nearlyAlways(random.pick(keys), connection, Quota.produce, 'unknown'),
    value: random.mostly(1000 * (1 + random.below(1000)), 0, -1, 1000.5, 2 ** 40),
    remove: random.percent(25),
  }));
  return { entity, ops };
}

export const quotaSteps: Record<string, Step> = {
  DescribeClientQuotas(world, version) {
    const { pair, random } = world;
    const components = (random.percent(25) ? [] : anyEntity(world)).map(({ entityType, entityName }) => {
      const match = random.percent(70) ? entityName : null;
      const matchType = match === null ? random.pick([DEFAULT, ANY]) : EXACT;
      return { entityType, match, matchType: random.nearlyAlways(matchType, EXACT, DEFAULT, ANY) };
    });
    return pair.ask(api.DescribeClientQuotas, version, { components, strict: random.percent(30) }, (reply) => {
      reply.entries &&= reply.entries.filter(({ entity }) =>
        entity.some(({ entityName }) => world.owns(entityName) || entityName === addressOf(world)),
      );
    });
  },

  async AlterClientQuotas(world, version) {
    const { pair, random } = world;
    // The compatibility page has the case of an entity that is named twice.
    const distinct = new Map(
      random.several(4, () => anyEntry(world)).map((each) => [JSON.stringify(each.entity), each]),
    );
    await pair.ask(api.AlterClientQuotas, version, {
      entries: [...distinct.values()],
      validateOnly: random.percent(15),
    });
    await world.barrier.pass();
    await quotaSteps.DescribeClientQuotas(world, version);
  },
};
