// Keeps a round of reading within the memory that the broker has for replies.
import { giveBack } from '../../system/buffer-pool.ts';
import type { Call, Services } from '../handler.ts';
import { readAll, readsSealed, type Ending, type Outcome } from './round.ts';

/** A reply while memory is short, and the first batch that a reply takes whatever its limit. */
const USUAL_BYTES = 1024 * 1024;

export function dropBatches(outcomes: Outcome[]): void {
  for (const outcome of outcomes) {
    if (outcome.batches) giveBack(outcome.batches.bytes);
    outcome.batches = undefined;
  }
}

/** If it has `waited` for memory, it has read nothing, and the partitions must be found again. */
export function readWithin(
  outcomes: Outcome[],
  maxBytes: number,
  isCommitted: boolean,
  services: Services,
  { memory }: Call,
): Promise<Ending | 'waited'> {
  return services.replyBudget.share(async (shareBytes) => {
    const wantedBytes = Math.min(maxBytes, shareBytes);
    const limitBytes = services.memoryBudget.isAmple(wantedBytes) ? wantedBytes : Math.min(wantedBytes, USUAL_BYTES);
    if (outcomes.some(readsSealed)) {
      const waiting = memory.reserve(Math.max(limitBytes, USUAL_BYTES));
      return waiting ? waiting.then(() => 'waited' as const) : readAll(outcomes, limitBytes, isCommitted, services);
    }
    // The tail is read at once. So a small reply need not wait, and no other Fetch reads before this one has paid.
    const reading = readAll(outcomes, limitBytes, isCommitted, services);
    const sizeBytes = outcomes.reduce((sum, { batches }) => sum + (batches?.bytes.length ?? 0), 0);
    const waiting = memory.reserve(sizeBytes);
    if (!waiting) return reading;
    dropBatches(outcomes);
    await Promise.all([reading, waiting]);
    return 'waited';
  });
}
