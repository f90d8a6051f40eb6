import { handlers } from '../../../src/gateway/handlers/index.ts';
import type { Api } from '../../../src/protocol/codec.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { Pair, type Tally } from './pair.ts';
import { Side } from './side.ts';
import { steadyConsumerGroups } from './steps/consumer-groups.ts';
import { readEverything } from './steps/fetch.ts';
import { extraTurns, steps } from './steps/index.ts';
import { migrate } from './steps/migration.ts';
import { createMissingLogs } from './steps/topics.ts';
import { World } from './world.ts';

/** Kafka 3 would convert these versions' old record formats. Varve refuses them, as Kafka 4 does. */
const OLD_FORMATS: Api[] = [api.Produce, api.Fetch];

export interface Oracle {
  address: string;
  isOld: boolean;
  /** The versions that it shares with Varve. */
  shared: Map<Api, number[]>;
  /** The versions on which it is the judge. */
  judged: Map<Api, number[]>;
}

export interface Subject {
  address: string;
  offload(request: { evict: boolean }): Promise<unknown>;
}

export const served = new Map(
  handlers.map(({ api, versions: [lowest, highest] }) => [
    api as Api,
    Array.from({ length: highest - lowest + 1 }, (_, at) => lowest + at),
  ]),
);

function servedWhere(holds: (api: Api, version: number) => boolean) {
  return new Map(Array.from(served, ([api, versions]) => [api, versions.filter((version) => holds(api, version))]));
}

export async function sharedWith(address: string) {
  const kafka = new Side('Kafka', address);
  const { apiKeys } = await kafka.call(api.ApiVersions, 0, {}).finally(() => kafka.close());
  return servedWhere(({ key }, version) =>
    apiKeys.some(
      ({ apiKey, minVersion, maxVersion }) => apiKey === key && minVersion <= version && version <= maxVersion,
    ),
  );
}

/** Kafka 4 judges every version that it has, and Kafka 3 the rest. */
export async function consult(address: string, oldAddress: string): Promise<Oracle[]> {
  const shared = await sharedWith(address);
  const isCurrent = (api: Api, version: number) => OLD_FORMATS.includes(api) || shared.get(api)!.includes(version);
  const dropped = servedWhere((api, version) => !isCurrent(api, version));
  return [
    { address, isOld: false, shared, judged: servedWhere(isCurrent) },
    { address: oldAddress, isOld: true, shared: await sharedWith(oldAddress), judged: dropped },
  ];
}

/** Every version that the oracle judges, and more turns for the requests that build up state, in a random order. */
export function deal(world: World, { judged, isOld }: Oracle) {
  const each = [...judged].flatMap(([api, versions]) => versions.map((version) => ({ api, version })));
  const extras = extraTurns(isOld).flatMap(([api, turns, lowest]) =>
    Array.from({ length: turns }, () => ({ api, version: world.version(api, lowest) })),
  );
  return world.random.shuffled([...each, ...(isOld ? [...each, ...each] : []), ...extras]);
}

/** Leaves little behind on a Kafka that outlives the run. */
export async function tidy(world: World) {
  const {
    pair: { kafka },
    topicNames,
    groupIds: groupsNames,
  } = world;
  for (const { sessionId, version } of world.sessions)
    await kafka.call(api.Fetch, version, { sessionId, sessionEpoch: -1 });
  await kafka.call(api.DeleteGroups, 2, { groupsNames });
  await kafka.call(api.DeleteTopics, 5, { topicNames: [...topicNames, world.barrier.topic], timeoutMs: 30_000 });
}

/** Runs one seed's steps. Returns a report of the first disagreement, if there is one. */
export async function runSequence(seed: number, oracle: Oracle, varve: Subject, tally: Tally) {
  const pair = new Pair(new Side('Kafka', oracle.address), new Side('Varve', varve.address), tally);
  const world = new World(pair, seed, oracle.shared, oracle.isOld);
  let place = 'the set-up';
  try {
    if (!oracle.isOld) await steadyConsumerGroups(world);
    await createMissingLogs(world);
    for (const [index, { api, version }] of deal(world, oracle).entries()) {
      place = `step ${index} (${api.name} v${version})`;
      await steps[api.name](world, version);
      if (world.random.percent(2)) await varve.offload({ evict: world.random.percent(75) });
    }
    if (oracle.isOld) return undefined;
    place = 'the migration';
    await migrate(world);
    place = 'the last reading';
    await readEverything(world);
    return undefined;
  } catch (error) {
    const heading = `VARVE_TEST_SEED=${seed}, ${place}, against Kafka ${oracle.isOld ? 3 : 4}`;
    const reason = error instanceof TypeError ? error.stack : (error as Error).message;
    return `${heading}: ${reason}\nThe last requests, and Kafka's replies:\n${pair.history}`;
  } finally {
    await tidy(world);
    pair.kafka.close();
    pair.varve.close();
  }
}
