// What a repair adds to a catalog.
import { recordChange } from '../apply.ts';
import { brokerState, writeMeta } from '../meta.ts';
import type { Seal } from '../rows.ts';
import type { Database } from '../schema.ts';

/** Far less than a claim moves them on, so that a restore still gets beyond what is never published. */
const LEADER_EPOCHS_PER_REPAIR = 1;
const PRODUCER_IDS_PER_REPAIR = 2 ** 16;

/** Records segments that were written before, and whose seal the catalog has lost. */
export async function adoptSeal(db: Database, seal: Omit<Seal, 'journalPosition'>): Promise<void> {
  await recordChange(db, { type: 'seal', journalPosition: (await brokerState(db)).journalPosition, ...seal });
}

/** Makes the next start treat clients as it does after a restore that lost the end of the log. */
export async function fenceClients(db: Database): Promise<void> {
  const { leaderEpoch, nextProducerId } = await brokerState(db);
  await recordChange(db, {
    type: 'restored',
    leaderEpoch: leaderEpoch + LEADER_EPOCHS_PER_REPAIR,
    nextProducerId: nextProducerId + PRODUCER_IDS_PER_REPAIR,
  });
  await writeMeta(db, { restore: 'unclean' });
}
