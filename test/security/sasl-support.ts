import { once } from 'node:events';
import type { Connection } from '../../src/client/connection.ts';
import { Metadata, SaslAuthenticate, SaslHandshake } from '../../src/protocol/generated/messages.ts';
import { systemClock } from '../../src/system/clock.ts';
import { passwordOf } from '../support/sign-in.ts';

export const BY_PASSWORD = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

export const byScram = (username: string, password = passwordOf(username)) =>
  ({ mechanism: 'SCRAM-SHA-256', username, password }) as const;

export const shake = (wire: Connection, mechanism: string) => wire.call(SaslHandshake, 1, { mechanism });

export async function say(wire: Connection, message: string) {
  const reply = await wire.call(SaslAuthenticate, 2, { authBytes: Buffer.from(message) });
  return { ...reply, text: reply.authBytes.toString() };
}

export const isServed = (wire: Connection) =>
  wire.call(Metadata, 12, { topics: [] }).then(
    () => true,
    () => false,
  );

export async function closed({ socket }: Connection) {
  if (!socket.closed) await once(socket, 'close');
}

/** Its time stands still until a test adds to `nowMs`, while its timers run as usual. */
export function stillClock() {
  const clock = { nowMs: Math.floor(Date.now() / 1000) * 1000, now: () => clock.nowMs, after: systemClock.after };
  return clock;
}
