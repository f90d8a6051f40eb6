import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import { NOBODY, type SlotRow } from '../catalog/cluster-rows.ts';
import type { Storage } from '../storage/storage.ts';
import { formatCount } from '../system/format.ts';
import type { SlotPlacement } from './slot-placement.ts';

interface Parts {
  catalog: Catalog;
  storage: Storage;
  placement: SlotPlacement;
  logger: Logger;
}

/** The slots that this gateway is to pass on. One that drains keeps its own while nobody else would take them. */
export function dueSlots(placement: SlotPlacement): SlotRow[] {
  const { state, view, ownSlots } = placement;
  const passesAll =
    state === 'leaving' || (state === 'draining' && view.gateways.some((each) => each.state === 'serving'));
  return ownSlots.filter((slot) => passesAll || slot.target !== NOBODY || placement.isLeaving(slot));
}

/** Only the tail is sealed, so its time does not depend on what the partitions hold. Returns whether it passed a slot. */
export async function handOver({ catalog, storage, placement, logger }: Parts): Promise<boolean> {
  const { appender } = storage.log;
  if (dueSlots(placement).length === 0) return false;
  // While the slots still serve. It leaves little for the pause, and fails first if the archive is away.
  await appender.sealAll();
  const slots = dueSlots(placement);
  placement.letGo(slots);
  await appender.sealAll();
  await catalog.passSlots(slots);
  await placement.catchUp();
  logger.info(`Handed over ${formatCount(slots.length, 'slot')}`);
  return true;
}
