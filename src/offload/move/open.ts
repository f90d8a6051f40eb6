// Opens the archive of a broker that writes, which may be on its way to another place.
import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { BrokerState } from '../../catalog/rows.ts';
import type { Clock } from '../../system/clock.ts';
import type { Disk } from '../../system/disk.ts';
import { defaultFolder, firstAnswer, type ChosenArchive } from '../archive-location.ts';
import type { ObjectStore } from '../object-store.ts';
import type { ArchiveLocation } from '../stores/open-store.ts';
import { removeSpools } from './copier.ts';
import { MovingStore } from './moving-store.ts';
import type { ArchivePlan, MovePlan } from './plan.ts';
import { disownLeftovers, reserveTarget } from './target.ts';

interface Moving {
  store: MovingStore;
  plan: MovePlan;
}

/** The store, and the names in `chosen`, turn to the new archive at the switch. */
export function openPlanned(
  { current, move }: ArchivePlan,
  state: BrokerState,
  openStore: (location: ArchiveLocation) => ObjectStore,
): { store: ObjectStore; chosen: ChosenArchive; moving?: Moving } {
  if (!move) return { store: openStore(current), chosen: current };
  const store = new MovingStore(openStore(move.from), openStore(move.to), state.move?.isSwitched ?? false);
  const chosen = new Proxy(current, {
    get: (_, name: keyof ChosenArchive) => (store.isSwitched ? move.to : move.from)[name],
  });
  return { store, chosen, moving: { store, plan: move } };
}

/** A new move is recorded once its goal has proved to be there and free. One under way goes on while either is away. */
export async function recordPlan(
  { catalog, disk, clock, logger }: { catalog: Catalog; disk: Disk; clock: Clock; logger: Logger },
  moving: Moving | undefined,
  { move: known }: BrokerState,
  dataDir: string,
): Promise<void> {
  if (!moving) {
    if (!known) return;
    await removeSpools(disk, dataDir);
    await catalog.setMove(null);
    return logger.warn('The move of the archive is called off. What it has copied may be removed');
  }
  const { store, plan } = moving;
  const { from, to } = plan;
  const fromProfile = from.profile ?? null;
  if (plan.isNew) {
    if (to.stored.url === null) await disk.makeFolder(defaultFolder(dataDir));
    await firstAnswer(reserveTarget(catalog, store.target, plan), to, clock);
    await disownLeftovers(catalog, store.target);
    await catalog.setMove({ from: from.stored, to: to.stored, fromProfile, isSwitched: false, faultCount: 0 });
  } else if (known && known.fromProfile !== fromProfile) {
    await catalog.updateBrokerState({ move: { ...known, fromProfile } });
  }
  logger.info(`The archive is moving from ${from.description} to ${to.description}. Keep both until that is done`);
}
