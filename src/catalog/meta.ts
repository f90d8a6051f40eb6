// The broker's single values, and the change log.
import { randomUuid } from '../protocol/uuid.ts';
import type { BrokerState, Change } from './rows.ts';
import type { Database } from './schema.ts';

type Meta = BrokerState & { nextChange: number };

export async function readMeta<Name extends keyof Meta>(db: Database, name: Name): Promise<Meta[Name]> {
  const row = await db.selectFrom('meta').select('value').where('name', '=', name).executeTakeFirstOrThrow();
  return JSON.parse(row.value) as Meta[Name];
}

export async function writeMeta(db: Database, values: Partial<Meta>): Promise<void> {
  await db
    .insertInto('meta')
    .values(Object.entries(values).map(([name, value]) => ({ name, value: JSON.stringify(value) })))
    .onConflict((conflict) => conflict.column('name').doUpdateSet((eb) => ({ value: eb.ref('excluded.value') })))
    .execute();
}

/** Gives a new catalog its identity. */
export async function brokerState(db: Database): Promise<BrokerState> {
  const rows = await db.selectFrom('meta').selectAll().execute();
  if (rows.length > 0) {
    return Object.fromEntries(rows.map(({ name, value }) => [name, JSON.parse(value)])) as unknown as BrokerState;
  }
  const counters = {
    journalPosition: 0,
    journalStart: 0,
    leaderEpoch: 0,
    nextProducerId: 0,
    nextSegmentId: 1,
    nextChange: 1,
  };
  const state = { clusterId: randomUuid(), archive: null, ...counters };
  await writeMeta(db, state);
  return state;
}

/** Numbers come from a row, not a sequence, so that their order is the order of commits. */
export async function logChange(db: Database, change: Change): Promise<void> {
  const number = await readMeta(db, 'nextChange');
  await writeMeta(db, { nextChange: number + 1 });
  await db
    .insertInto('changes')
    .values({ number, body: JSON.stringify(change) })
    .execute();
}

/** Returns the first of `count` ids that will never be given out again. */
export async function reserveProducerIds(db: Database, count: number): Promise<number> {
  const first = await readMeta(db, 'nextProducerId');
  await writeMeta(db, { nextProducerId: first + count });
  await logChange(db, { type: 'producer-ids', next: first + count });
  return first;
}

export function updateBrokerState(db: Database, values: Partial<BrokerState>): Promise<void> {
  return writeMeta(db, values);
}
