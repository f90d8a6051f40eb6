// The differential test's steps, sent by a user with random ACLs, against Kafka's StandardAuthorizer.
import test, { type ExecutionContext } from 'ava';
import pLimit from 'p-limit';
import { freePort } from '../../../../tools/services/process.ts';
import { startKafka } from '../../../../tools/services/kafka.ts';
import { ADMINISTRATOR, passwordOf, saslOf, startSignInBroker } from '../../../support/sign-in.ts';
import type { Tally } from '../pair.ts';
import { deal, sharedWith, tidy, type Oracle } from '../sequence.ts';
import { KAFKA_SETTINGS, patientClock, seedsOf, warm } from '../set-up.ts';
import { Side } from '../side.ts';
import { steadyConsumerGroups } from '../steps/consumer-groups.ts';
import { readEverything } from '../steps/fetch.ts';
import { steps } from '../steps/index.ts';
import { createMissingLogs } from '../steps/topics.ts';
import { World } from '../world.ts';
import { aclSteps, clearAcls, knockOnGroup, shuffleAcls } from './steps.ts';
import { UserPair } from './user-pair.ts';

const SEEDS = seedsOf(2);
/** One for each sequence that runs at a time. */
const USERS = ['ann', 'bob', 'cy', 'di'].slice(0, SEEDS.length);
const STEPS_PER_SHUFFLE = 40;

async function startOracle(t: ExecutionContext): Promise<Oracle> {
  const userAddress = `127.0.0.1:${await freePort()}`;
  const users = [ADMINISTRATOR, ...USERS].map((name) => `user_${name}="${passwordOf(name)}"`).join(' ');
  const settings = {
    ...KAFKA_SETTINGS,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': `User:ANONYMOUS;User:${ADMINISTRATOR}`,
    'sasl.enabled.mechanisms': 'PLAIN',
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT',
    'listener.name.sasl_plaintext.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required ${users};`,
  };
  const kafka = await startKafka(settings, undefined, `SASL_PLAINTEXT://${userAddress}`);
  t.teardown(async () => void (await kafka.stop()));
  const shared = await sharedWith(await warm('Kafka', kafka.address));
  return { address: userAddress, isOld: false, shared, judged: shared };
}

async function startVarve(t: ExecutionContext, user: string) {
  const varve = await startSignInBroker(t, {}, { clock: patientClock });
  await varve.addUser(user);
  await warm('Varve', varve.address, saslOf(ADMINISTRATOR));
  return { ...varve, user };
}

async function run(seed: number, kafka: Oracle, varve: { address: string; user: string }, tally: Tally) {
  const sidesOf = (name: string) => ({
    kafka: new Side('Kafka', kafka.address, saslOf(name)),
    varve: new Side('Varve', varve.address, saslOf(name)),
  });
  const [administrator, user] = [ADMINISTRATOR, varve.user].map(sidesOf);
  const pair = new UserPair(administrator.kafka, administrator.varve, tally);
  const principal = `User:${varve.user}`;
  const world = new World(pair, seed, kafka.shared, false);
  pair.settle = () => world.settle();
  const own = { ...steps, ...aclSteps(principal) };
  let place = 'the set-up';
  try {
    await steadyConsumerGroups(world);
    await createMissingLogs(world);
    for (const [index, { api, version }] of deal(world, kafka).entries()) {
      place = `step ${index} (${api.name} v${version})`;
      if (index % STEPS_PER_SHUFFLE === 0) {
        pair.user = undefined;
        await shuffleAcls(world, principal);
        pair.user = user;
        await knockOnGroup(world);
      }
      await own[api.name](world, version);
    }
    place = 'the last reading';
    pair.user = undefined;
    await readEverything(world);
    return { denied: pair.denied };
  } catch (error) {
    const failure = `VARVE_TEST_SEED=${seed}, ${place}: ${(error as Error).message}\n${pair.history}`;
    return { denied: pair.denied, failure };
  } finally {
    pair.user = undefined;
    await clearAcls(world, principal).catch(() => {});
    await tidy(world);
    for (const side of [pair.kafka, pair.varve, user.kafka, user.varve]) side.close();
  }
}

test('Varve allows, denies and hides what Kafka does, under random ACLs', async (t) => {
  t.timeout(10 * 60_000 + SEEDS.length * 60_000);
  const kafka = await startOracle(t);
  const varves = await Promise.all(USERS.map((user) => startVarve(t, user)));
  const idle = [...varves];
  const tally: Tally = new Map();
  const limit = pLimit(USERS.length);
  const runs = SEEDS.map((seed) =>
    limit(() => {
      const varve = idle.pop()!;
      return run(seed, kafka, varve, tally).finally(() => idle.push(varve));
    }),
  );
  const results = await Promise.all(runs);
  const denied = results.flatMap(({ denied }) => denied);
  const compared = [...tally.values()].reduce((sum, each) => sum + each.compared, 0);
  t.log(`${compared} replies agreed, ${denied.length} with a denial, in ${new Set(denied).size} APIs`);
  const failures = results.flatMap(({ failure }) => failure ?? []);
  t.is(failures.length, 0, failures.slice(0, 10).join('\n\n'));
  t.true(new Set(denied).size > 30);
  t.deepEqual(
    varves.flatMap(({ logs }) => logs).filter(({ level }) => level >= 50),
    [],
  );
});
