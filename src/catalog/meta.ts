// The broker's single values, and the change log.
import { randomUuid } from '../protocol/uuid.ts';
import { sql } from './kysely.ts';
import type { BrokerState, Change, Weights } from './rows.ts';
import type { Database } from './schema.ts';
import type { Page } from './snapshot.ts';
import { putNumbered } from './statements.ts';

/** A checkpoint that is being logged: the numbers of its first and its next change, and what goes in that. */
export interface OpenCheckpoint {
  first: number;
  next: number;
  atMs: number;
  page: Page;
}

interface Meta extends BrokerState {
  nextChange: number;
  /** The number of the newest checkpoint's last change, and when it was logged. */
  checkpointEnd: number;
  checkpointAtMs: number;
  openCheckpoint: OpenCheckpoint | null;
  weights: Weights;
  /** Of a cluster: the newest gateway epoch and notice, the steward's epoch, and what its gateways alone know. */
  lastEpoch: number;
  lastNotice: number;
  steward: number;
  secret: string;
  /** See `ClusterView`. */
  stranded: number[];
}

/** What holds until it is written. */
const INITIAL: Omit<Meta, 'clusterId'> = {
  ...{ archive: null, journalPosition: 0, journalStart: 0, claim: 0, claimKey: null, restore: null },
  ...{ following: null, move: null, provenCommits: null, openCheckpoint: null },
  ...{ lastEpoch: 0, lastNotice: 0, steward: 0, secret: '', stranded: [], horizonMs: 0 },
  ...{ leaderEpoch: 0, nextProducerId: 0, nextSegmentId: 1, nextChange: 1, runningIn: null },
  ...{ checkpointEnd: 0, checkpointAtMs: 0, weights: { checkpointBytes: 0, laterBytes: 0 } },
};

export async function readMeta<Name extends keyof Meta>(db: Database, name: Name): Promise<Meta[Name]> {
  const row = await db.selectFrom('meta').select('value').where('name', '=', name).executeTakeFirst();
  return row ? (JSON.parse(row.value) as Meta[Name]) : (INITIAL as Meta)[name];
}

export async function writeMeta(db: Database, values: Partial<Meta>): Promise<void> {
  await db
    .insertInto('meta')
    .values(Object.entries(values).map(([name, value]) => ({ name, value: JSON.stringify(value) })))
    .onConflict((conflict) => conflict.column('name').doUpdateSet((eb) => ({ value: eb.ref('excluded.value') })))
    .execute();
}

const STORED_NUMBER = sql`cast(meta.value as bigint)`;

export async function raiseMeta(db: Database, name: 'nextProducerId' | 'nextSegmentId', value: number): Promise<void> {
  if (value <= INITIAL[name]) return;
  await sql`insert into meta values (${name}, ${`${value}`}) on conflict (name)
    do update set value = excluded.value where ${STORED_NUMBER} < cast(excluded.value as bigint)`.execute(db);
}

/** Adds to a counter, and returns what it held. */
export async function drawMeta(
  db: Database,
  name: 'nextChange' | 'nextSegmentId' | 'lastNotice',
  count = 1,
): Promise<number> {
  const { rows } = await sql<{ value: string }>`insert into meta values (${name}, ${`${INITIAL[name] + count}`})
    on conflict (name) do update set value = cast(${STORED_NUMBER} + cast(${`${count}`} as bigint) as text) returning value`.execute(
    db,
  );
  return Number(rows[0]!.value) - count;
}

/** Gives a new catalog its identity. */
export async function brokerState(db: Database): Promise<BrokerState> {
  const rows = await db.selectFrom('meta').selectAll().execute();
  if (rows.length === 0) return writeMeta(db, { clusterId: randomUuid() }).then(() => brokerState(db));
  const written = Object.fromEntries(rows.map(({ name, value }) => [name, JSON.parse(value)])) as unknown as Meta;
  return { ...INITIAL, ...written };
}

/** Returns the change's number. That comes from a row, not a sequence, so that their order is the order of commits. */
export async function logChange(db: Database, change: Change): Promise<number> {
  const number = await drawMeta(db, 'nextChange');
  await putChange(db, number, change);
  return number;
}

export function putChange(db: Database, number: number, change: Change): Promise<void> {
  return putNumbered(db, 'changes', number, [change]);
}

export function updateBrokerState(db: Database, values: Partial<BrokerState>): Promise<void> {
  return writeMeta(db, values);
}
