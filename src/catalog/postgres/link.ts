// A connection that comes back.
import { VarveError } from '../../system/errors.ts';
import type { Controls } from '../catalog.ts';
import { explain } from './explain.ts';
import { configure, ensureSchema, lockForRestore, type Settings } from './prepare.ts';
import { queryAside, Session } from './session.ts';
import type { Target } from './url.ts';
import { watch } from './watchdog.ts';

/** For this long after a failed attempt, calls fail at once. That empties a queue, and spares the server. */
const RETRY_MS = 100;
const END_SESSIONS = `select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and application_name = $1`;

export interface LinkOptions {
  settings: Settings;
  prepares?: boolean;
  isRestore?: boolean;
  onNotice?: (payload: string) => void;
}

function sessionName(epoch: number | undefined): string {
  return epoch === undefined ? 'varve' : `varve-${Math.trunc(epoch)}`;
}

export class Link {
  readonly controls: Controls = {
    fenceBy: (epoch) => Promise.resolve(void (this.#epoch = epoch)),
    endSessions: (epoch) => this.#endSessions(epoch),
    close: () => this.close(),
  };
  readonly #target: Target;
  readonly #options: LinkOptions;
  #session: Session | undefined;
  #connecting: Promise<Session> | undefined;
  #epoch: number | undefined;
  #hasWorked = false;
  #isClosed = false;

  constructor(target: Target, options: LinkOptions) {
    this.#target = target;
    this.#options = options;
  }

  /** The open session, or else the next. */
  session(): Session | Promise<Session> {
    if (this.#isClosed) return Promise.reject(new VarveError('unavailable', 'The catalog is closed.'));
    if (this.#connecting) return this.#connecting;
    if (this.#session?.isOpen) return this.#session;
    this.#connecting = this.#connect();
    this.#connecting.then(
      (session) => {
        this.#connecting = undefined;
        void session.ended.then(() => this.#keepListening());
      },
      () => setTimeout(() => ((this.#connecting = undefined), this.#keepListening()), RETRY_MS).unref(),
    );
    return this.#connecting;
  }

  explain(error: unknown): unknown {
    return explain(error, this.#target.name, this.#hasWorked);
  }

  /** Names the session after the fence, if it is not yet. Nothing waits for the answer. */
  label(session: Session): void {
    session.rename(sessionName(this.#epoch));
  }

  async #endSessions(epoch: number): Promise<void> {
    try {
      await queryAside(this.#target, END_SESSIONS, [sessionName(epoch)]);
    } catch (error) {
      throw this.explain(error);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#session?.close();
  }

  /** A listener cannot wait for the next call to bring it back. */
  #keepListening(): void {
    if (this.#options.onNotice && !this.#isClosed) void this.session();
  }

  async #connect(): Promise<Session> {
    const { settings, prepares, isRestore, onNotice } = this.#options;
    const session = (this.#session = await Session.open(this.#target, prepares));
    const kind = this.#hasWorked ? 'unavailable' : 'usage';
    const refuse = (problem: string): VarveError => new VarveError(kind, `Cannot use ${this.#target.name}: ${problem}`);
    try {
      if (this.#isClosed) throw session.drop(new Error('the catalog is closed'));
      void watch(session, this.#target);
      await ensureSchema(session, await configure(session, settings, refuse));
      if (isRestore && !(await lockForRestore(session)))
        throw refuse('another restore is filling it. Wait for that one.');
      if (onNotice) await session.listen('varve', onNotice);
    } catch (error) {
      session.drop(error);
      throw error;
    }
    if (onNotice && this.#hasWorked) queueMicrotask(() => onNotice(''));
    this.#hasWorked = true;
    return session;
  }
}
