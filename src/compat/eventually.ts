import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 90_000;

/** Polls until `probe` gives something truthy without throwing. A cluster takes a while to agree with itself. */
export async function eventually<T>(
  what: string,
  probe: () => T | Promise<T>,
  signal?: AbortSignal,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + PATIENCE_MS;
  let cause: unknown;
  do {
    signal?.throwIfAborted();
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    await sleep(25);
  } while (Date.now() < deadline);
  throw new Error(`Gave up waiting for ${what}`, { cause });
}
