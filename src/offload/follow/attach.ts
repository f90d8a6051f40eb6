// What a read-only broker does with its archive before it opens its storage.
import type { BrokerState } from '../../catalog/rows.ts';
import type { ColdStore } from '../../storage/read/tiers.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import { sleep } from '../../system/clock.ts';
import { chooseArchive, firstAnswer, type ArchiveChoice, type ChosenArchive } from '../archive-location.ts';
import { newestNote } from '../move/notes.ts';
import { listNumbered, MANIFESTS } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { normalizeArchiveUrl } from '../stores/open-store.ts';
import { runsOf } from './runs.ts';
import { PATIENCE_MS, type Source, type SourceParts } from './source.ts';

const RETRY_MS = 1000;

/** It holds nothing that only the old URL has, so it may be pointed at a copy, or at where the archive has moved. */
export function chooseSource(choice: ArchiveChoice, state: BrokerState): ChosenArchive {
  if (!state.following && (state.archive || state.journalPosition > 0)) {
    const cure = 'Leave --read-only out, or give the read-only broker a --data-dir of its own.';
    throw new VarveError('usage', `${choice.dataDir} belongs to a broker that writes. ${cure}`);
  }
  if (choice.archive === undefined && !(state.following && state.archive)) {
    throw new VarveError('usage', '--read-only serves the archive of another broker. Name that with --archive URL.');
  }
  const isOther = choice.archive !== undefined && normalizeArchiveUrl(choice.archive) !== state.archive?.url;
  return chooseArchive(choice, isOther ? null : state.archive);
}

async function loadFirst({ clock, logger }: SourceParts, source: Source): Promise<void> {
  logger.info('Reading the manifests');
  for (;;) {
    await source.advance((commit) => commit(), true);
    if (source.position) return;
    if (source.waitedMs >= PATIENCE_MS) {
      const cure = 'If it is a copy, let that finish. Otherwise "varve restore --dry-run" names what it lacks.';
      throw new VarveError('missing', `The archive ${source.description} lacks some of its manifests. ${cure}`);
    }
    await source.identify();
    await sleep(clock, RETRY_MS);
  }
}

/** An archive that is new to the data directory must answer, and be the right one. A known one may be away. */
export async function attach(
  parts: SourceParts,
  source: Source,
  chosen: ChosenArchive,
  state: BrokerState,
): Promise<void> {
  const { catalog, store, clock, logger } = parts;
  const { url, endpoint } = chosen.stored;
  if (state.archive?.url === url && state.archive.endpoint === endpoint) return;
  const manifests = await firstAnswer(listNumbered(store, MANIFESTS), chosen, clock);
  const note = await newestNote(store, runsOf(manifests).at(-1)?.head.claim);
  if (note?.state === 'incoming') {
    const cure = `Wait until it is done, or follow the old one with ${note.otherFlags}.`;
    throw new VarveError('usage', `A move to the archive ${chosen.description} has not finished. ${cure}`);
  }
  await source.identify();
  if (note?.state === 'left') logger.warn(`This archive has moved, and grows no more. Follow ${note.otherFlags}`);
  if (!source.position) await loadFirst(parts, source);
  await catalog.updateBrokerState({ archive: chosen.stored });
}

/** In a replicated bucket a segment may come after its manifest, so consumers are told to try again. */
export function awaitingSegments(store: ObjectStore): ColdStore {
  return {
    get: (...range) =>
      store.get(...range).catch((cause: unknown) => {
        if (!isFailure(cause, 'missing')) throw cause;
        const message = `${range[0]} has not reached the archive yet. If that lasts, run "varve verify".`;
        throw new VarveError('unavailable', message, { cause });
      }),
  };
}
