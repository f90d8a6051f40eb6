import { readMeta } from '../meta.ts';
import type { Database } from '../schema.ts';
import { readPage, type Page, type Snapshot } from '../snapshot.ts';
import { Link } from './link.ts';
import { BEGIN_READ } from './prepare.ts';
import type { Session } from './session.ts';
import type { Target } from './url.ts';

/** The server ends one that nobody reads any more, since it holds vacuum back. */
const SETTINGS = { idle_in_transaction_session_timeout: 120_000 };

/** A transaction on a connection of its own. It begins while the caller holds the lock, so no write is under way. */
export class SideSnapshot implements Snapshot {
  readonly #target: Target;
  #held: { session: Session; nextChange: number } | undefined;

  constructor(target: Target) {
    this.#target = target;
  }

  async take(_: Database, nextChange: number): Promise<boolean> {
    await this.drop();
    const session = await new Link(this.#target, { settings: SETTINGS }).session();
    this.#held = { session, nextChange };
    session.send(BEGIN_READ);
    // It does not see the changes that came earlier in the caller's own group.
    const isSame = (await readMeta(session.db, 'nextChange')) === nextChange;
    if (!isSame) await this.drop();
    return isSame;
  }

  isHeld(_: Database, nextChange: number): Promise<boolean> {
    return Promise.resolve(this.#held?.nextChange === nextChange && this.#held.session.isOpen);
  }

  read(_: Database, page: Page): Promise<unknown[][]> {
    const { session } = this.#held!;
    return readPage(session.db, page).catch((error: unknown) => Promise.reject(session.drop(error)));
  }

  async drop(): Promise<void> {
    const held = this.#held;
    this.#held = undefined;
    await held?.session.close();
  }
}
