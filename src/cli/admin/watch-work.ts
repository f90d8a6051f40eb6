import { setTimeout as sleep } from 'node:timers/promises';
import { Progress } from '../progress.ts';

const POLL_MS = 400;

/**
 * Draws a bar for a request that answers only when it is done, by asking the broker how much is left. It does nothing
 * without a terminal. `tell` puts an amount into words.
 */
export async function watchWork<Result>(
  work: Promise<Result>,
  amountLeft: () => Promise<number>,
  tell: (left: number) => string,
): Promise<Result> {
  if (!process.stderr.isTTY) return work;
  const progress = new Progress();
  const done = new AbortController();
  async function poll(): Promise<void> {
    for (let most = 1; ;) {
      await sleep(POLL_MS, undefined, { signal: done.signal });
      const left = await amountLeft();
      most = Math.max(most, left);
      if (!done.signal.aborted) progress.show(tell(left), 1 - left / most);
    }
  }
  // The work reports its own failures, and goes on well enough without a bar.
  poll().catch(() => {});
  return work.finally(() => {
    done.abort();
    progress.clear();
  });
}
