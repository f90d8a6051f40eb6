import type { Sasl } from '../../../src/client/sasl.ts';
import { systemClock, type Clock } from '../../../src/system/clock.ts';
import { warmUp } from './settle.ts';
import { Side } from './side.ts';

export function seedsOf(defaultCount: number) {
  const { VARVE_TEST_SEED, VARVE_TEST_SEEDS } = process.env;
  const first = Number(VARVE_TEST_SEED ?? 1);
  const length = Number(VARVE_TEST_SEEDS ?? (VARVE_TEST_SEED ? 1 : defaultCount));
  if (!Number.isInteger(first + length) || length < 1) {
    throw new Error('VARVE_TEST_SEED must be a whole number, and VARVE_TEST_SEEDS one above zero.');
  }
  return Array.from({ length }, (_, at) => first + at);
}

/** These shorten waits and spare memory. */
export const KAFKA_SETTINGS = {
  'group.initial.rebalance.delay.ms': 0,
  'controller.quorum.append.linger.ms': 0,
  'log.cleaner.dedupe.buffer.size': 10_000_000,
};

/** On a busy machine a slow read, or a rewrite that comes between, would leave a Fetch empty by chance. */
export const patientClock: Clock = {
  ...systemClock,
  after: (delayMs, action) => systemClock.after(delayMs < 100 ? delayMs : 100 * delayMs, action),
};

export async function warm(name: string, address: string, sasl?: Sasl) {
  const side = new Side(name, address, sasl);
  await warmUp(side).finally(() => side.close());
  return address;
}
