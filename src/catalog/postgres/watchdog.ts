// Tells a statement that takes long from a server that is gone, by asking the server on another connection.
import { setTimeout as sleep } from 'node:timers/promises';
import { queryAside, type Session } from './session.ts';
import type { Target } from './url.ts';

const INTERVAL_MS = 1500;
/** Having only just finished counts as work: the answer may be on its way. */
const IS_WORKING = `select from pg_stat_activity where pid = $1 and (
  state = 'active' and coalesce(wait_event, '') not in ('ClientRead', 'ClientWrite', 'SyncRep')
  or state_change > now() - interval '2 seconds')`;

/** Drops the session once it waits for an answer that nobody is working on. Resolves when the session ends. */
export async function watch(session: Session, target: Target): Promise<void> {
  for (let before: number | undefined; session.isOpen;) {
    await sleep(INTERVAL_MS, undefined, { ref: false });
    const at = session.awaitedAt;
    if (at !== undefined && at === before) {
      const rows = await queryAside(target, IS_WORKING, [session.pid]).catch(() => []);
      if (rows.length === 0 && session.awaitedAt === at) session.drop(new Error('it does not answer'));
    }
    before = session.awaitedAt;
  }
}
