import test from 'ava';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { passwordOf, startSignInBroker } from '../support/sign-in.ts';

test('a user signs in by each mechanism', async (t) => {
  const broker = await startSignInBroker(t);
  for (const mechanism of ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const) {
    const wire = await broker.connectAs({ mechanism, username: 'admin', password: passwordOf('admin') });
    t.is((await wire.call(Metadata, 12, {})).brokers.length, 1);
  }
});
