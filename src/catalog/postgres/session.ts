// One connection, from its start to its first failure.
import type { Socket } from 'node:net';
import type { PostgresPoolClient, PostgresQueryResult } from 'kysely';
import pg from 'pg';
import { messageOf, systemCode } from '../../system/errors.ts';
import { Kysely, PostgresDialect } from '../kysely.ts';
import type { Database } from '../schema.ts';
import { ConnectionLost } from './explain.ts';
import type { Target } from './url.ts';
import { numberPlaceholders, toParameter, TYPES } from './values.ts';

const CONNECT_TIMEOUT_MS = 4000;
/** The server keeps each prepared statement until the connection ends. */
const MAX_PREPARED = 256;
const MAX_PREPARED_LENGTH = 4096;
/** Inserts, and work on a table with one index. Any other plan may be made while its table is empty, and then be slow. */
const HAS_ONE_PLAN =
  /^insert |^(select [^()]* from|delete from|update) "(meta|fences|gateways|uploads|changes)" (?!.*(select|join) )/;

export class Session {
  /** Bound to this connection, so that no call carries on over the next. */
  readonly db: Database;
  /** Resolves once the connection is of no more use. */
  readonly ended: Promise<void>;
  /** The id of its process on the server, once it has been asked. A pooler announces a made-up one. */
  pid: number | undefined;
  readonly #client: pg.Client;
  readonly #names = new Map<string, string>();
  readonly #preparesAll: boolean;
  #failure: ConnectionLost | undefined;
  #onEnd!: () => void;
  #unanswered = 0;
  #name = 'varve';

  private constructor(config: pg.ClientConfig, prepares: boolean) {
    this.#client = new pg.Client(config).on('error', (error) => this.drop(error));
    this.#preparesAll = prepares;
    this.ended = new Promise((resolve) => (this.#onEnd = resolve));
    const query = (text: string, values: unknown[]): Promise<PostgresQueryResult<unknown>> =>
      this.query(text, values) as Promise<PostgresQueryResult<unknown>>;
    const client = { query, release() {} } as PostgresPoolClient;
    const pool = { connect: () => Promise.resolve(client), end: () => this.close() };
    this.db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  }

  static async open({ config, tls }: Target, prepares = false): Promise<Session> {
    const fixed = { types: TYPES, application_name: 'varve', pipeline: true, enableChannelBinding: true };
    const timing = { connectionTimeoutMillis: CONNECT_TIMEOUT_MS, keepAlive: true, keepAliveInitialDelayMillis: 5000 };
    let failure: ConnectionLost | undefined;
    for (const ssl of tls) {
      const session = new Session({ ...config, ...fixed, ...timing, ssl }, prepares);
      try {
        await session.#client.connect();
        return session;
      } catch (error) {
        const lacksTls = messageOf(error).includes('does not support SSL');
        if (!lacksTls || !failure) failure = session.drop(error);
        if (!lacksTls && systemCode(error) !== '28000') break;
      }
    }
    throw failure!;
  }

  get isOpen(): boolean {
    return !this.#failure;
  }

  /** How much the server has sent, if it owes an answer. */
  get awaitedAt(): number | undefined {
    return this.#unanswered > 0 ? this.#socket.bytesRead : undefined;
  }

  get #socket(): Socket {
    return this.#client.connection.stream as Socket;
  }

  /** Sends at once, without waiting for earlier answers. Text without values may hold several statements. */
  async query<Row extends object>(text: string, values: unknown[] = []): Promise<pg.QueryResult<Row>> {
    if (this.#failure) throw this.#failure;
    const statement = values.length > 0 ? { text: numberPlaceholders(text), name: this.#nameOf(text) } : { text };
    this.#unanswered++;
    this.#gather();
    try {
      const result = await this.#client.query<Row>(statement, values.map(toParameter));
      return Array.isArray(result) ? (result.at(-1) as pg.QueryResult<Row>) : result;
    } catch (error) {
      // After 25006 the server is a standby, and its name may lead elsewhere. After 0A000 a plan is out of date.
      if (!(error instanceof pg.DatabaseError) || /^(08|57P|25P03|25006|0A000)/.test(error.code!)) this.drop(error);
      throw this.#failure ?? error;
    } finally {
      this.#unanswered--;
    }
  }

  /** For a statement whose answer nobody waits for. If it fails, so does the connection. */
  send(text: string): void {
    this.query(text).catch((error) => this.drop(error));
  }

  /** Call it between transactions: a rollback would undo it. */
  rename(name: string): void {
    if (name !== this.#name) this.send(`set application_name = '${(this.#name = name)}'`);
  }

  async listen(channel: string, onNotice: (payload: string) => void): Promise<void> {
    this.#client.on('notification', ({ payload }) => queueMicrotask(() => onNotice(payload ?? '')));
    await this.query(`listen ${channel}`);
  }

  /** Fails all that is under way, and returns that failure. */
  drop(cause: unknown): ConnectionLost {
    this.#failure ??= new ConnectionLost(messageOf(cause), { cause });
    this.#socket.destroy();
    this.#onEnd();
    return this.#failure;
  }

  /** Says goodbye, if the server is there to hear it. */
  async close(): Promise<void> {
    const drop = (): unknown => this.drop(new Error('the catalog is closed'));
    const timer = setTimeout(drop, 500);
    if (this.isOpen) await Promise.race([this.#client.end(), this.ended]);
    clearTimeout(timer);
    drop();
  }

  /** The statements of one tick leave in one packet, and wake the server once. */
  #gather(): void {
    const socket = this.#socket;
    if (socket.writableCorked > 0) return;
    socket.cork();
    process.nextTick(() => socket.uncork());
  }

  #nameOf(text: string): string | undefined {
    const names = this.#names;
    if (text.length > MAX_PREPARED_LENGTH || !(this.#preparesAll || HAS_ONE_PLAN.test(text))) return undefined;
    if (!names.has(text) && names.size < MAX_PREPARED) names.set(text, `s${names.size}`);
    return names.get(text);
  }
}

/** Runs one statement on a connection of its own. */
export async function queryAside<Row extends object>(target: Target, text: string, values: unknown[]): Promise<Row[]> {
  const session = await Session.open(target);
  const timer = setTimeout(() => session.drop(new Error('it does not answer')), CONNECT_TIMEOUT_MS);
  try {
    return (await session.query<Row>(text, values)).rows;
  } finally {
    clearTimeout(timer);
    await session.close();
  }
}
