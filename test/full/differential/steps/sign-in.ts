// Credentials of users who never connect, and the SASL requests on a connection that has no need of them.
import * as api from '../../../../src/protocol/generated/messages.ts';
import { MAX_ITERATIONS, MIN_ITERATIONS, SCRAM, SCRAM_MECHANISMS } from '../../../../src/protocol/scram.ts';
import type { Step, World } from '../world.ts';

function anyUser({ random, prefix }: World) {
  return random.nearlyAlways(`${prefix}u${random.below(4)}`, '');
}

function anyCredential(world: World) {
  const { random } = world;
  const { type, sizeBytes } = SCRAM[random.pick(SCRAM_MECHANISMS)];
  return {
    name: anyUser(world),
    mechanism: random.mostly(type, 0, 3),
    iterations: random.mostly(
      random.pick([MIN_ITERATIONS, MAX_ITERATIONS]),
      -1,
      MIN_ITERATIONS - 1,
      MAX_ITERATIONS + 1,
    ),
    salt: Buffer.from('salt'),
    saltedPassword: Buffer.alloc(sizeBytes, 1),
  };
}

export const signInSteps: Record<string, Step> = {
  SaslHandshake: ({ pair, random }, version) =>
    pair.ask(api.SaslHandshake, version, { mechanism: random.pick(['PLAIN', ...SCRAM_MECHANISMS, 'unknown', '']) }),

  SaslAuthenticate: ({ pair, random }, version) =>
    pair.ask(api.SaslAuthenticate, version, {
      authBytes: Buffer.from(random.pick(['', '\0ann\0guess', 'n,,n=ann,r=1'])),
    }),

  DescribeUserScramCredentials(world, version) {
    const { pair, random } = world;
    const named = random.several(4, () => ({ name: anyUser(world) }));
    const users = random.pick([named, named, [], null]);
    return pair.ask(api.DescribeUserScramCredentials, version, { users }, (reply) => {
      if (users !== named) reply.results = reply.results.filter(({ user }) => world.owns(user));
    });
  },

  async AlterUserScramCredentials(world, version) {
    const { pair, random } = world;
    const some = (most: number) => Array.from({ length: random.below(most + 1) }, () => anyCredential(world));
    const deletions = some(1).map(({ name, mechanism }) => ({ name, mechanism }));
    await pair.ask(api.AlterUserScramCredentials, version, { deletions, upsertions: some(3) });
    await world.barrier.pass();
    await signInSteps.DescribeUserScramCredentials(world, 0);
  },
};
