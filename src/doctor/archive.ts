// The archive that a start with these options would use.
import { stat } from 'node:fs/promises';
import { chooseClusterArchive } from '../cluster/join.ts';
import { ArchiveGuard } from '../offload/archive-guard.ts';
import { chooseArchive, type ChosenArchive } from '../offload/archive-location.ts';
import { chooseSource } from '../offload/follow/attach.ts';
import { refuseIfMoving } from '../offload/move/notes.ts';
import { planArchive, type ArchivePlan } from '../offload/move/plan.ts';
import { MANIFESTS } from '../offload/object-keys.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { parseArchiveUrl } from '../offload/stores/archive-url.ts';
import type { ArchiveLocation } from '../offload/stores/open-store.ts';
import type { BrokerOptions } from '../options.ts';
import type { CatalogView } from './catalog-view.ts';
import { fail, skipped, warning, type Checkup, type Part, type Verdict } from './checkup.ts';
import { judgeClock } from './clock.ts';
import { nearestFolder } from './disk.ts';
import { probeStore } from './store-probes.ts';

export type OpenStore = (location: ArchiveLocation) => ObjectStore;

const CURE = 'Check --archive and --s3-endpoint, and that the server or the disk behind them works.';

function planOf(options: BrokerOptions, view: CatalogView | undefined): ArchivePlan {
  if (!view) return { current: chooseArchive(options, null) };
  if (options.catalog) return { current: chooseClusterArchive(options, view.state.archive) };
  return options.readOnly ? { current: chooseSource(options, view.state) } : planArchive(options, view.state);
}

async function judgeLocation({ url, description }: ChosenArchive, options: BrokerOptions): Promise<string | Verdict> {
  const parsed = parseArchiveUrl(url);
  if (!('folder' in parsed) || options.readOnly) return `${description}.`;
  const deviceOf = (path: string): Promise<number> =>
    nearestFolder(path)
      .then((folder) => stat(folder))
      .then(
        ({ dev }) => dev,
        () => NaN,
      );
  if ((await deviceOf(parsed.folder)) !== (await deviceOf(options.dataDir))) return `${description}.`;
  return warning(`${description} shares the data's disk, and does not outlive it. Use --archive s3://BUCKET/PREFIX.`);
}

async function judgeOwner(
  store: ObjectStore,
  chosen: ChosenArchive,
  view: CatalogView | undefined,
  isCluster: boolean,
): Promise<string | Verdict> {
  if (!view?.queries) return skipped('The catalog cannot be compared with it.');
  try {
    await new ArchiveGuard({ store, catalog: view.queries }, { ...chosen, isCluster }).check();
  } catch (error) {
    if (await view.isStale?.()) return skipped('A running broker is writing it, and checks that itself.');
    throw error;
  }
  if (!view.isNew) return 'It ends where the catalog says.';
  await refuseIfMoving(store, chosen.description, 0, 'For a new broker, name an unused --archive.');
  return 'No broker uses it yet.';
}

async function judgeReading(store: ObjectStore): Promise<string> {
  const [manifest] = await store.list(MANIFESTS, 1);
  if (!manifest) fail('It holds no manifest. Correct --archive, or run "varve offload" on the broker that writes it.');
  await store.get(manifest.key, 1, 1);
  return 'A range of a manifest can be read.';
}

/** Gives its store, if it can be listed. */
async function reach(part: Part, chosen: ChosenArchive, open: OpenStore): Promise<ObjectStore | undefined> {
  const parsed = parseArchiveUrl(chosen.url);
  const store = open(chosen);
  const success = 'bucket' in parsed ? 'The credentials may list the bucket.' : 'The folder can be read.';
  if (!(await part.check('access', () => store.check().then(() => success)))) {
    return void part.skip('It cannot be reached.', 'write');
  }
  // A profile's settings are known only to the store's own thread.
  if ('bucket' in parsed && !chosen.profile) await part.check('clock', () => judgeClock(parsed, chosen.endpoint));
  return store;
}

export async function checkArchive(
  checkup: Checkup,
  options: BrokerOptions,
  view: CatalogView | undefined,
  open: OpenStore,
): Promise<void> {
  const part = checkup.part('archive', CURE);
  if (!view && options.archive === undefined) {
    return part.skip('Only the catalog knows it. To try it all the same, add --archive.', 'location');
  }
  let plan!: ArchivePlan;
  const isChosen = await part.check('location', () => {
    plan = planOf(options, view);
    return judgeLocation(plan.move?.to ?? plan.current, options);
  });
  if (!isChosen) return;
  const { current, move } = plan;
  const chosen = move?.to ?? current;
  if (move) {
    const old = checkup.part('old-archive', CURE);
    await old.check('access', () =>
      open(move.from)
        .check()
        .then(() => `${move.from.description} can be listed.`),
    );
  }
  if (chosen.stored.url === null && (view?.isNew || move)) return part.skip('The broker makes that folder.', 'access');

  const store = await reach(part, chosen, open);
  if (!store) return;
  if (options.readOnly) return void (await part.check('read', () => judgeReading(store)));
  if (move) part.skip('The move checks that itself.', 'owner');
  else await part.check('owner', () => judgeOwner(store, chosen, view, options.catalog !== undefined));
  await probeStore(part, store, chosen.url, () => open(chosen));
}
