import type { Catalog } from '../catalog.ts';
import { bindQueries, type Work } from '../group-commit.ts';
import { lendSnapshot } from '../snapshot.ts';
import type { Link } from './link.ts';
import { BEGIN_READ, BEGIN_WRITE, READ_VERSION, readVersion } from './prepare.ts';
import type { Session } from './session.ts';
import type { SideSnapshot } from './side-snapshot.ts';

/** Neither end of the transaction is waited for, so reads of one statement each take one round trip. */
async function read(session: Session, work: Work): Promise<void> {
  session.send(BEGIN_READ);
  await work(session.db).finally(() => session.send('rollback'));
}

/**
 * A commit whose connection broke can be visible before a standby has it, and a repeat that finds it done would not
 * wait for the standby. So each session's first group writes something.
 */
const TOUCH = 'update varve.format set version = version returning version';
const haveWritten = new WeakSet<Session>();

async function write(session: Session, work: Work, snapshot: SideSnapshot): Promise<void> {
  try {
    // A newer Varve may have migrated the catalog since the last group.
    await readVersion(session, `${BEGIN_WRITE}; ${haveWritten.has(session) ? READ_VERSION : TOUCH}`);
    // A handle of its own, since the fence remembers each transaction by its handle.
    await work(lendSnapshot(session.db.withoutPlugins(), snapshot));
  } catch (error) {
    session.send('rollback');
    throw error;
  }
  const { command } = await session.query('commit');
  if (command !== 'COMMIT') throw new Error('A query went on after a failed statement, so its group was rolled back.');
  haveWritten.add(session);
}

export function groupedLane(link: Link, snapshot: SideSnapshot): Catalog {
  return bindQueries({
    async transact(mayWrite, work) {
      const session = await link.session();
      link.label(session);
      await (mayWrite ? write(session, work, snapshot) : read(session, work));
    },
    explain: (error) => link.explain(error),
    ...link.controls,
    close: () => snapshot.drop().finally(() => link.close()),
  });
}
