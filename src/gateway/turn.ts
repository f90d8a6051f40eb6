import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../system/clock.ts';

/** A few compressed bytes can take long to check, so one client's work lets the others in this often. */
export const TURN_MS = 50;

/** Lets the others in, and resolves to when the turn that follows ends. */
export function giveWay(clock: Clock): Promise<number> {
  return setImmediate().then(() => clock.now() + TURN_MS);
}
