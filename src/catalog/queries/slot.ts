// Who has which slot.
import { recordChange } from '../apply.ts';
import { firstSlotOf, NOBODY, SLOT_COUNT, standsBack, type ClusterView, type SlotRow } from '../cluster-rows.ts';
import { termOf } from '../fence.ts';
import { readMeta } from '../meta.ts';
import { postNotice } from '../notices.ts';
import type { PartitionId, TopicRow } from '../rows.ts';
import type { Database } from '../schema.ts';
import { among } from '../statements.ts';
import { chunks, ofPartition } from '../statements.ts';

/** Every gateway holds all slots in memory, and reads them again at each move. */
const MAX_MOVED_PARTITIONS = 10_000;

export async function clusterView(db: Database): Promise<ClusterView> {
  return {
    gateways: await db.selectFrom('gateways').selectAll().orderBy('epoch').execute(),
    slots: await db.selectFrom('slots').selectAll().orderBy('id').execute(),
    steward: await readMeta(db, 'steward'),
    stranded: await readMeta(db, 'stranded'),
  };
}

/** The first start after a restore needs one gateway that leads everything. */
async function takers(db: Database, view: ClusterView): Promise<number[]> {
  const gateways = view.gateways.filter(({ epoch }) => !standsBack(view, epoch));
  const [serving, draining] = ['serving', 'draining'].map((wanted) => gateways.filter(({ state }) => state === wanted));
  const epochs = (serving!.length > 0 ? serving! : draining!).map(({ epoch }) => epoch);
  return (await readMeta(db, 'restore')) === null ? epochs : epochs.slice(0, 1);
}

/**
 * Grants each chosen slot, under a fresh leader epoch: to its target, else to its owner, if either takes slots, and
 * else to whoever has the fewest. Nothing of them may be unsealed.
 */
export async function grantSlots(db: Database, isChosen: (slot: SlotRow) => boolean): Promise<void> {
  const view = await clusterView(db);
  const chosen = view.slots.filter(isChosen);
  if (chosen.length === 0) return;
  const counts = new Map((await takers(db, view)).map((epoch) => [epoch, 0]));
  for (const { owner } of view.slots) if (counts.has(owner)) counts.set(owner, counts.get(owner)! + 1);
  const grants = new Map<number, number[]>();
  for (const { id, owner, target } of chosen) {
    const fewest = [...counts].sort((a, b) => a[1] - b[1])[0]?.[0] ?? NOBODY;
    const taker = [target, owner].find((epoch) => counts.has(epoch)) ?? fewest;
    if (taker !== NOBODY && taker !== owner) counts.set(taker, counts.get(taker)! + 1);
    if (!grants.get(taker)?.push(id)) grants.set(taker, [id]);
  }
  const leaderEpoch = (await readMeta(db, 'leaderEpoch')) + 1;
  await recordChange(db, { type: 'leader-epoch', leaderEpoch });
  for (const [owner, ids] of grants) {
    for (const some of chunks(ids)) {
      await db.updateTable('slots').set({ owner, target: NOBODY, leaderEpoch }).where('id', 'in', some).execute();
    }
  }
  await postNotice(db, { type: 'placement' });
}

/** The end of a hand-over. Safe to repeat, since a grant changes the leader epoch. */
export function passSlots(db: Database, slots: SlotRow[]): Promise<void> {
  // The id of a deleted topic's slot may have gone to another partition, which is not sealed.
  const nameOf = ({ id, topicId, leaderEpoch }: SlotRow): string => `${id} ${topicId} ${leaderEpoch}`;
  const passed = new Set(slots.map(nameOf));
  return grantSlots(db, (slot) => slot.owner === termOf(db) && passed.has(nameOf(slot)));
}

/** Asks owners for hand-overs. A slot that has changed hands since is left alone. */
export async function aimSlots(db: Database, moves: Pick<SlotRow, 'id' | 'owner' | 'target'>[]): Promise<void> {
  for (const { id, owner, target } of moves) {
    await db.updateTable('slots').set({ target }).where('id', '=', id).where('owner', '=', owner).execute();
  }
  await postNotice(db, { type: 'placement' });
}

/** Gives a partition a slot of its own, if it has none, and aims that. Returns false if too many have one. */
export async function aimPartition(
  db: Database,
  id: PartitionId,
  hashedSlot: number,
  target: number,
): Promise<boolean> {
  const slots = db.selectFrom('slots').selectAll();
  let slot = await slots.where(ofPartition(id)).executeTakeFirst();
  if (!slot) {
    if (target === NOBODY) return true;
    const all = await db.selectFrom('slots').select('id').orderBy('id').execute();
    if (all.length >= SLOT_COUNT + MAX_MOVED_PARTITIONS) return false;
    const from = await slots.where('id', '=', hashedSlot).executeTakeFirstOrThrow();
    slot = { ...from, topicId: id.topicId, partition: id.partition, id: all.at(-1)!.id + 1 };
    await db.insertInto('slots').values(slot).execute();
  }
  await aimSlots(db, [{ ...slot, target: target === slot.owner ? NOBODY : target }]);
  return true;
}

/**
 * For a topic that is deleted. Its successor's partitions go by their hashed slots again, so those are granted anew
 * wherever a moved partition had a higher leader epoch.
 */
export async function outbidMoved(db: Database, topics: TopicRow[]): Promise<void> {
  const names = new Map(topics.map(({ id, name }) => [id, name]));
  const slots = db.selectFrom('slots').selectAll();
  const moved = await slots
    .where('id', '>=', SLOT_COUNT)
    .where(among(db, 'topicId', [...names.keys()]))
    .execute();
  if (moved.length === 0) return;
  const highest = new Map<number, number>();
  for (const { topicId, partition, leaderEpoch } of moved) {
    const id = (firstSlotOf(names.get(topicId)!) + partition) % SLOT_COUNT;
    highest.set(id, Math.max(highest.get(id) ?? 0, leaderEpoch));
  }
  const resting = await slots.where('id', '<', SLOT_COUNT).where('target', '=', NOBODY).execute();
  const behind = resting.filter(({ id, leaderEpoch }) => leaderEpoch < (highest.get(id) ?? 0));
  await aimSlots(
    db,
    behind.map(({ id, owner }) => ({ id, owner, target: owner })),
  );
}
