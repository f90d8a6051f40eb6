// Verifies without a broker: an archive against its own manifests, or the data directory of a broker that is stopped.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CATALOG_FILE } from './catalog/catalog.ts';
import { ArchiveGuard } from './offload/archive-guard.ts';
import { chooseArchive, noManifest, type ArchiveChoice, type ChosenArchive } from './offload/archive-location.ts';
import { describeMove } from './offload/move/notes.ts';
import type { ObjectStore } from './offload/object-store.ts';
import { openStore } from './offload/stores/open-store.ts';
import { plainFault, type VerifyEvent } from './offload/verify/events.ts';
import { catchUp, loadArchive } from './offload/verify/load-archive.ts';
import { verify } from './offload/verify/verify.ts';
import { examine, requireStopped } from './repair/examine.ts';
import type { RestorePorts } from './restore.ts';
import { segmentFolderOf } from './storage/storage.ts';
import { messageOf, VarveError } from './system/errors.ts';
import { formatCount } from './system/format.ts';
import { Teardown } from './system/teardown.ts';

export interface OfflineRequest extends Partial<ArchiveChoice> {
  deep?: boolean;
  onProgress?: (text: string) => void;
}

interface Run {
  ports: RestorePorts;
  scratch: string;
  teardown: Teardown;
}

function reach({ ports, teardown }: Run, archive: ChosenArchive): ObjectStore {
  const store = (ports.openStore ?? openStore)(archive);
  teardown.add(() => store.close());
  return store;
}

async function* ofArchive(run: Run, request: OfflineRequest): AsyncGenerator<VerifyEvent> {
  const archive = chooseArchive({ ...request, dataDir: run.scratch }, null);
  const store = reach(run, archive);
  const catalog = await run.ports.openCatalog(join(run.scratch, CATALOG_FILE));
  run.teardown.add(() => catalog.close());
  const { chain, faults } = await loadArchive({
    catalog,
    store,
    onManifest: ({ sequence }, { head }) =>
      request.onProgress?.(
        `Read ${sequence - head.base + 1} of ${formatCount(head.sequence - head.base + 1, 'manifest')}`,
      ),
  });
  const move = await describeMove(store, archive.description, chain?.head.claim).catch(messageOf);
  if (move) yield { type: 'moved', message: move };
  if (!chain && faults.length === 0) throw noManifest(archive.description);
  // Past a broken chain there is nothing to catch up with.
  const refresh = async (): Promise<void> => void (faults.length === 0 && (await catchUp({ catalog, store })));
  yield* verify(
    { catalog, store, url: archive.url, segmentFolder: run.scratch, refresh },
    { deep: request.deep },
    faults,
  );
}

async function* ofDataDir(run: Run, request: OfflineRequest, dataDir: string): AsyncGenerator<VerifyEvent> {
  await requireStopped(dataDir);
  const { catalog, state, catalogProblem, journalProblem } = await examine(run.ports, dataDir, run.scratch);
  if (!catalog) {
    yield plainFault('catalog', join(dataDir, CATALOG_FILE), `It ${catalogProblem}, so nothing else can be checked.`);
    yield { type: 'summary', deep: false, segments: 0, sizeBytes: 0, manifests: 0, faults: 1, unknownObjects: 0 };
    return;
  }
  run.teardown.add(() => catalog.close());
  if (state.move) {
    const cure = 'Start its broker, and run "varve verify" without --data-dir.';
    throw new VarveError('usage', `The archive of ${dataDir} is being moved. ${cure}`);
  }
  const archive = chooseArchive({ ...request, dataDir }, state.archive);
  const store = reach(run, archive);
  const guard = new ArchiveGuard({ catalog, store }, archive);
  // The archive of a stale directory lacks what has been merged since, and that is no fault.
  await guard.check().catch((error: Error) => guard.isOusted && Promise.reject(error));
  const known = journalProblem ? [plainFault('journal', join(dataDir, 'journal'), `It ${journalProblem}.`)] : [];
  yield* verify(
    { catalog, store, url: archive.url, segmentFolder: segmentFolderOf(dataDir) },
    { deep: request.deep },
    known,
  );
}

/** It only reads. Without `dataDir` it needs `archive`. */
export async function* verifyOffline(ports: RestorePorts, request: OfflineRequest): AsyncGenerator<VerifyEvent> {
  const run = { ports, scratch: await mkdtemp(join(tmpdir(), 'varve-verify-')), teardown: new Teardown() };
  run.teardown.add(() => rm(run.scratch, { recursive: true }));
  try {
    yield* request.dataDir === undefined ? ofArchive(run, request) : ofDataDir(run, request, request.dataDir);
  } finally {
    await run.teardown.run();
  }
}
