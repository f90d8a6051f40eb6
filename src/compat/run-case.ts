import { once } from 'node:events';
import { systemClock } from '../system/clock.ts';
import { within } from '../system/within.ts';
import { Client } from './client.ts';
import type { Case } from './feature.ts';
import type { Names } from './names.ts';
import type { Target } from './target.ts';

/** For a case that is told to stop, and again for its members to leave their groups. */
const GRACE_MS = 10_000;

/** Fails if the case does, or is stopped by `signal`. Either way, the case can make nothing more afterwards. */
export async function runCase(each: Case, target: Target, names: Names, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const client = new Client(target, names, signal);
  const running = client.connect().then(() => each.run(client));
  const ended = running.catch(() => {});
  try {
    await Promise.race([running, once(signal, 'abort')]);
    signal.throwIfAborted();
  } finally {
    // A member that is still joining could not leave.
    await within(ended, GRACE_MS, systemClock);
    await within(client.disconnect(), GRACE_MS, systemClock);
    client.connections.cut();
  }
}
