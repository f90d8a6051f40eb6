import { VarveError } from '../system/errors.ts';
import type { Database } from './schema.ts';

const terms = new WeakMap<Database, number>();

export async function stands(db: Database, epoch: number): Promise<boolean> {
  return (await db.selectFrom('fences').select('epoch').where('epoch', '=', epoch).execute()).length > 0;
}

/** Opens each transaction in which a gateway may write. Fencing is such a write too, so the two cannot overlap. */
export async function checkFence(transaction: Database, epoch: number): Promise<void> {
  if (!(await stands(transaction, epoch))) throw new VarveError('unavailable', 'This gateway has been fenced.');
  terms.set(transaction, epoch);
}

/** The epoch of the gateway that is writing, or nothing on one machine. */
export function termOf(transaction: Database): number | undefined {
  return terms.get(transaction);
}
