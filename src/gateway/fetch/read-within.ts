// Keeps a round of reading within the memory that the broker has for replies.
import type { Loans } from '../../storage/read/loans.ts';
import { giveBack } from '../../system/buffer-pool.ts';
import type { Call, Services } from '../handler.ts';
import { readAll, readsSealed, type Ending, type Outcome } from './round.ts';

/** A reply while memory is short, and the first batch that a reply takes whatever its limit. */
const USUAL_BYTES = 1024 * 1024;
/** Checking more than this for one reply would hold the loop up, and take the cache from reading ahead. */
const MAX_SEALED_BYTES = 8 * 1024 * 1024;

export function dropBatches(outcomes: Outcome[]): void {
  for (const outcome of outcomes) {
    if (outcome.batches) giveBack(outcome.batches.copies);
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
  loans: Loans,
): Promise<Ending | 'waited'> {
  return services.replyBudget.share(async (shareBytes) => {
    const isSealed = outcomes.some(readsSealed);
    const wantedBytes = Math.min(maxBytes, shareBytes, isSealed ? MAX_SEALED_BYTES : Infinity);
    const limitBytes = services.memoryBudget.isAmple(wantedBytes) ? wantedBytes : Math.min(wantedBytes, USUAL_BYTES);
    if (isSealed) {
      const waiting = memory.reserve(Math.max(limitBytes, USUAL_BYTES));
      return waiting
        ? waiting.then(() => 'waited' as const)
        : readAll(outcomes, limitBytes, isCommitted, services, loans);
    }
    // The tail is read at once. So a small reply need not wait, and no other Fetch reads before this one has paid.
    const reading = readAll(outcomes, limitBytes, isCommitted, services, loans);
    const sizeBytes = outcomes.reduce((sum, { batches }) => sum + (batches?.sizeBytes ?? 0), 0);
    const waiting = memory.reserve(sizeBytes);
    if (!waiting) return reading;
    dropBatches(outcomes);
    await Promise.all([reading, waiting]);
    return 'waited';
  });
}
