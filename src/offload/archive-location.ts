// Decides which archive a start uses. The catalog remembers it, because its segments are nowhere else.
import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { StoredArchive } from '../catalog/rows.ts';
import type { Clock } from '../system/clock.ts';
import { within } from '../system/within.ts';
import type { Disk } from '../system/disk.ts';
import { VarveError } from '../system/errors.ts';
import type { ArchiveGuard, GuardedArchive } from './archive-guard.ts';
import { refuseIfMoving } from './move/notes.ts';
import type { ObjectStore } from './object-store.ts';
import { normalizeEndpoint } from './stores/archive-url.ts';
import { normalizeArchiveUrl, type ArchiveLocation } from './stores/open-store.ts';

const FIRST_CHECK_MS = 20_000;
const LATER_CHECK_MS = 3000;

export interface ArchiveChoice {
  dataDir: string;
  archive?: string;
  s3Endpoint?: string;
}

interface AdoptionParts {
  guard: ArchiveGuard;
  store: ObjectStore;
  catalog: Catalog;
  disk: Disk;
  clock: Clock;
}

export interface ChosenArchive extends ArchiveLocation, GuardedArchive {
  stored: StoredArchive;
}

export function defaultFolder(dataDir: string): string {
  return resolve(join(dataDir, 'archive'));
}

export function chooseArchive(choice: ArchiveChoice, known: StoredArchive | null): ChosenArchive {
  const defaultUrl = normalizeArchiveUrl(pathToFileURL(defaultFolder(choice.dataDir)).href);
  const knownUrl = known && (known.url ?? defaultUrl);
  const url = choice.archive === undefined ? (knownUrl ?? defaultUrl) : normalizeArchiveUrl(choice.archive);
  if (knownUrl && url !== knownUrl) {
    throw new VarveError(
      'usage',
      `The data in ${choice.dataDir} is archived in ${knownUrl}, not in ${url}. ` +
        'Leave --archive out to keep that archive, add --move-archive to move it there, or use a new --data-dir.',
    );
  }
  const isS3 = url.startsWith('s3:');
  if (choice.s3Endpoint !== undefined && !isS3) {
    const cure = 'Add --archive s3://BUCKET/PREFIX, with --move-archive if there is data, or leave --s3-endpoint out.';
    throw new VarveError('usage', `--s3-endpoint is given, but the archive is the folder ${url}. ${cure}`);
  }
  const endpoint =
    choice.s3Endpoint === undefined ? (known?.endpoint ?? undefined) : normalizeEndpoint(choice.s3Endpoint);
  return {
    url,
    endpoint,
    description: isS3 ? `${url} at ${endpoint ?? 'the endpoint of the AWS settings'}` : url,
    flags: `--archive ${url}${endpoint ? ` --s3-endpoint ${endpoint}` : ''}`,
    stored: { url: url === defaultUrl ? null : url, endpoint: endpoint ?? null },
  };
}

/** For the first request to an archive, which a start cannot do without. */
export async function firstAnswer<Answer>(
  asking: Promise<Answer>,
  { description }: ChosenArchive,
  clock: Clock,
): Promise<Answer> {
  if (await within(asking, FIRST_CHECK_MS, clock)) return asking;
  const cure = 'Check --s3-endpoint, and that the server is running.';
  throw new VarveError(
    'unavailable',
    `The archive ${description} did not answer in ${FIRST_CHECK_MS / 1000} s. ${cure}`,
  );
}

/**
 * Refuses an archive that has another writer, and records a first archive or a new endpoint once it has proved to be
 * right. A start that changes neither goes on while the bucket is away. Returns whether the archive answered.
 */
export async function adoptArchive(
  { guard, store, catalog, disk, clock }: AdoptionParts,
  dataDir: string,
  chosen: ChosenArchive,
  known: StoredArchive | null,
): Promise<boolean> {
  const { stored, description } = chosen;
  if (known?.endpoint === stored.endpoint) {
    return within(guard.check(), LATER_CHECK_MS, clock).catch(
      (error: Error) => guard.isOusted && Promise.reject(error),
    );
  }
  if (stored.url === null) await disk.makeFolder(defaultFolder(dataDir));
  await firstAnswer(guard.check(), chosen, clock);
  if (!known) await refuseIfMoving(store, description, 0, 'For a new broker, name an unused --archive.');
  await catalog.updateBrokerState({ archive: stored });
  return true;
}

export async function warnOfSharedDisk({ url }: ChosenArchive, dataDir: string, logger: Logger): Promise<void> {
  if (!url.startsWith('file:')) return;
  const [data, archive] = await Promise.all([dataDir, fileURLToPath(url)].map((path) => stat(path).catch(() => {})));
  if (archive && archive.dev === data?.dev) {
    logger.warn('The archive shares its disk with the data directory, so it does not outlive that disk');
  }
}

/** For a reader of another broker's archive. */
export function noManifest(description: string): VarveError {
  const cure = 'Check the URL: it is the one that the broker which wrote it had as --archive, prefix included.';
  return new VarveError('missing', `The archive ${description} holds no manifest. ${cure}`);
}
