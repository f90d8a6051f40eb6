import { Kysely, SqliteDialect } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Work } from '../../../src/catalog/group-commit.ts';
import type { Database as Queries } from '../../../src/catalog/schema.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { deferred } from '../../../src/system/signal.ts';
import type { Database } from '../machine/database.ts';
import type { World } from '../world/world.ts';

/** As the `idle_in_transaction_session_timeout` that Varve sets. */
export const MAX_IDLE_MS = 2000;

export const noAnswer = () => new VarveError('unavailable', 'The catalog did not answer.');

/** A transaction that has, or waits for, the cluster's write lock. */
interface Session {
  epoch: number | undefined;
  end(): void;
}

/** Stands in for PostgreSQL. A transaction takes effect all at once, at its commit. */
export class CatalogServer {
  readonly database: Database;
  readonly listeners = new Set<() => void>();
  isAway = false;
  readonly #world: World;
  readonly #db: Queries;
  readonly #sessions = new Set<Session>();
  #unlocked: Promise<unknown> = Promise.resolve();

  /** `database` has been migrated. */
  constructor(world: World, database: Database) {
    this.#world = world;
    this.database = database;
    database.beforeWrite = () => {};
    const statements = new LRUCache({ max: 500, memoMethod: (text: string) => database.prepare(text) });
    const sqlite = { prepare: (text: string) => statements.memo(text), close() {} };
    this.#db = new Kysely({ dialect: new SqliteDialect({ database: sqlite }) });
  }

  async run(work: Work): Promise<unknown> {
    const before = this.#lastNotice;
    const result = await this.#db.transaction().execute(work);
    if (this.#lastNotice !== before) for (const listener of this.listeners) listener();
    return result;
  }

  /** Waits for the write lock, which a caller that hangs or dies then keeps for a while. Returns what commits. */
  async begin(epoch: number | undefined): Promise<{ commit(work: Work): Promise<unknown>; end(): void }> {
    const ended = deferred();
    const session = { epoch, end: () => void (this.#sessions.delete(session), ended.resolve()) };
    this.#sessions.add(session);
    const turn = this.#unlocked;
    this.#unlocked = turn.then(() => ended.promise);
    await Promise.race([turn, ended.promise]);
    void ended.promise.then(this.#world.clock.after(MAX_IDLE_MS, session.end));
    const commit = async (work: Work) => {
      if (!this.#sessions.has(session)) throw noAnswer();
      return this.run(work).finally(session.end);
    };
    return { commit, end: session.end };
  }

  endSessions(epoch: number): void {
    for (const session of this.#sessions) if (session.epoch === epoch) session.end();
  }

  get #lastNotice(): unknown {
    return this.database.peek("select value from meta where name = 'lastNotice'")[0];
  }
}
