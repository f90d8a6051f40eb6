// A gateway's term, from joining to its release.
import { randomBytes } from 'node:crypto';
import { VarveError } from '../../system/errors.ts';
import { NOBODY, SLOT_COUNT, type ClusterView, type GatewayRow, type GatewayState } from '../cluster-rows.ts';
import type { Notice, WorkRequest } from '../cluster-rows.ts';
import { clashWith, type GatewayAddress } from '../endpoints.ts';
import { stands, termOf } from '../fence.ts';
import { dropSealedFrames } from './journal.ts';
import { readMeta, writeMeta } from '../meta.ts';
import { postNotice } from '../notices.ts';
import type { StoredArchive, TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { clusterView, grantSlots } from './slot.ts';
import { topicsAmong } from '../statements.ts';

const NOTICES_PER_READ = 1000;

/** Of gateways that start together, the first decides. Returns the archive that stands. */
export async function adoptClusterArchive(db: Database, archive: StoredArchive): Promise<StoredArchive> {
  const known = await readMeta(db, 'archive');
  if (!known) await writeMeta(db, { archive });
  return known ?? archive;
}

export interface Joined {
  epoch: number;
  nodeId: number;
  secret: string;
  view: ClusterView;
  /** The last notice that the view reflects. */
  seen: number;
}

/** Returns whether that changed anything. */
async function markStranded(db: Database, epoch: number, isStranded: boolean): Promise<boolean> {
  const before = await readMeta(db, 'stranded');
  if (before.includes(epoch) === isStranded) return false;
  await writeMeta(db, { stranded: isStranded ? [...before, epoch] : before.filter((each) => each !== epoch) });
  return true;
}

/** Takes the lowest free node id, unless the wanted one is free. */
export async function joinCluster(
  db: Database,
  address: GatewayAddress,
  wantedId = 0,
  nowMs = 0,
  isStranded = false,
): Promise<Joined> {
  if ((await readMeta(db, 'restore')) === 'unfinished') {
    throw new VarveError('usage', 'A restore into this catalog has just begun. Wait for it.');
  }
  const { gateways, slots } = await clusterView(db);
  const clash = gateways.map((row) => clashWith(row, address)).find(Boolean);
  if (clash) throw clash;
  const epoch = (await readMeta(db, 'lastEpoch')) + 1;
  const secret = (await readMeta(db, 'secret')) || randomBytes(32).toString('base64url');
  await writeMeta(db, { lastEpoch: epoch, secret });
  const taken = new Set(gateways.filter(({ state }) => state !== 'fenced').map(({ nodeId }) => nodeId));
  let nodeId = wantedId > 0 && !taken.has(wantedId) ? wantedId : 1;
  while (taken.has(nodeId)) nodeId++;
  const where = { ...address, listeners: address.listeners ? JSON.stringify(address.listeners) : null };
  const gateway = { epoch, nodeId, ...where, state: 'serving' as const, heir: NOBODY, sealedPosition: 0 };
  await db.insertInto('gateways').values(gateway).execute();
  await db.insertInto('fences').values({ epoch }).execute();
  if (isStranded) await markStranded(db, epoch, true);
  if (slots.length === 0) {
    const unowned = { topicId: '', partition: -1, owner: NOBODY, target: NOBODY, leaderEpoch: 0 };
    await db
      .insertInto('slots')
      .values(Array.from({ length: SLOT_COUNT }, (_, id) => ({ id, ...unowned })))
      .execute();
  }
  await grantSlots(db, ({ owner }) => owner === NOBODY);
  const seen = await postNotice(db, { type: 'placement' });
  await db.insertInto('pulses').values({ epoch, beat: 0, seen, done: seen, horizonMs: nowMs, report: '' }).execute();
  return { epoch, nodeId, secret, view: await clusterView(db), seen };
}

/** Returns whether it is the last that had not begun to leave. */
export async function setGatewayState(db: Database, state: Exclude<GatewayState, 'fenced'>): Promise<boolean> {
  // There is no way back from leaving: its release would drop the journal of any slot that it took again.
  await db
    .updateTable('gateways')
    .set({ state })
    .where('epoch', '=', termOf(db)!)
    .where('state', '!=', 'leaving')
    .execute();
  await postNotice(db, { type: 'placement' });
  const staying = db.selectFrom('gateways').select('epoch').where('state', 'in', ['serving', 'draining']);
  return (await staying.execute()).length === 0;
}

/** Takes the steward's lease if it is free, or gives it up. */
export async function holdStewardship(db: Database, isWanted: boolean): Promise<void> {
  const epoch = termOf(db)!;
  if ((await readMeta(db, 'steward')) !== (isWanted ? NOBODY : epoch)) return;
  await writeMeta(db, { steward: isWanted ? epoch : NOBODY });
  await postNotice(db, { type: 'placement' });
}

/** Once this commits, that term writes nothing more. With `beat`, it is spared if it has been heard since. */
export async function fenceGateway(db: Database, epoch: number, beat?: number): Promise<void> {
  const pulse = await db.selectFrom('pulses').select('beat').where('epoch', '=', epoch).executeTakeFirst();
  if (!pulse || pulse.beat > (beat ?? Infinity) || !(await stands(db, epoch))) return;
  // This waits for a flush that has locked the row.
  await db.deleteFrom('fences').where('epoch', '=', epoch).execute();
  await db.updateTable('gateways').set({ state: 'fenced' }).where('epoch', '=', epoch).execute();
  if ((await readMeta(db, 'steward')) === epoch) await writeMeta(db, { steward: NOBODY });
  await markStranded(db, epoch, false);
  await postNotice(db, { type: 'placement' });
}

/** Says whether the caller has lost the archive. */
export async function setStranded(db: Database, isStranded: boolean): Promise<void> {
  if (await markStranded(db, termOf(db)!, isStranded)) await postNotice(db, { type: 'placement' });
}

/** Fences a term if it is still stranded, and returns whether it was. */
export async function fenceStranded(db: Database, epoch: number): Promise<boolean> {
  const isStranded = (await readMeta(db, 'stranded')).includes(epoch);
  if (isStranded) await fenceGateway(db, epoch);
  return isStranded;
}

/** Becomes the heir of a fenced term, unless another that stands is. Returns its row if the caller is the heir. */
export async function inherit(db: Database, epoch: number): Promise<GatewayRow | undefined> {
  const heir = termOf(db)!;
  const row = await db.selectFrom('gateways').selectAll().where('epoch', '=', epoch).executeTakeFirst();
  if (row?.state !== 'fenced' || (row.heir !== heir && (await stands(db, row.heir)))) return undefined;
  await db.updateTable('gateways').set({ heir }).where('epoch', '=', epoch).execute();
  return row;
}

/** Ends a term whose journal is sealed: the caller's own, or one that it has inherited. */
export async function releaseGateway(db: Database, epoch: number): Promise<void> {
  await fenceGateway(db, epoch);
  for (const table of ['gateways', 'pulses', 'journal'] as const) {
    await db.deleteFrom(table).where('epoch', '=', epoch).execute();
  }
  await db.updateTable('uploads').set({ owner: NOBODY }).where('owner', '=', epoch).execute();
  await grantSlots(db, ({ owner }) => owner === epoch);
  await postNotice(db, { type: 'placement' });
}

export function postRequest(db: Database, request: WorkRequest): Promise<number> {
  return postNotice(db, request);
}

export interface News {
  notices: Notice[];
  /** The number of the last of them, and whether more follow. */
  seen: number;
  hasMore: boolean;
  /** What they are about, as it is now. */
  view?: ClusterView;
  topics: TopicRow[];
}

export async function newsAfter(db: Database, seen: number): Promise<News> {
  const later = db.selectFrom('notices').selectAll().where('number', '>', seen).orderBy('number');
  const rows = await later.limit(NOTICES_PER_READ).execute();
  const notices = rows.map(({ body }) => JSON.parse(body) as Notice);
  const topicIds = notices.flatMap((notice) => (notice.type === 'topic' ? notice.topicId : []));
  const topics = await topicsAmong(db, 'id', topicIds);
  const view = notices.some(({ type }) => type === 'placement') ? await clusterView(db) : undefined;
  return { notices, seen: rows.at(-1)?.number ?? seen, hasMore: rows.length === NOTICES_PER_READ, view, topics };
}

/** Drops the notices that all have dealt with, flushes that landed after their seal, and the slots of deleted topics. */
export async function tidyCluster(db: Database): Promise<void> {
  for (const { epoch, sealedPosition } of await db.selectFrom('gateways').selectAll().execute()) {
    await dropSealedFrames(db, epoch, sealedPosition);
  }
  const oldest = db.selectFrom('pulses').select(({ fn }) => fn.min('done').as('done'));
  await db.deleteFrom('notices').where('number', '<=', oldest).execute();
  const orphans = db
    .deleteFrom('slots')
    .where('id', '>=', SLOT_COUNT)
    .where((eb) => eb.not(eb.exists(eb.selectFrom('topics').select('id').whereRef('id', '=', 'slots.topicId'))));
  if ((await orphans.executeTakeFirstOrThrow()).numDeletedRows > 0n) await postNotice(db, { type: 'placement' });
}
