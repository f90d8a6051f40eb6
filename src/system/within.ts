import type { Clock } from './clock.ts';

/** Whether the work finishes in time. It goes on either way. */
export function within(work: Promise<unknown>, timeoutMs: number, clock: Clock): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(timeoutMs, () => resolve(false));
    work.finally(cancel).then(() => resolve(true), reject);
  });
}
