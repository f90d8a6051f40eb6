import type { Catalog } from '../catalog/catalog.ts';
import { VarveError } from '../system/errors.ts';
import { deferred } from '../system/signal.ts';
import { CLAIMS, listNumbered, MANIFESTS } from './object-keys.ts';
import type { ObjectStore } from './object-store.ts';

export type GuardedCatalog = Pick<Catalog, 'archiveProgress' | 'unknownManifest'>;

export interface GuardedArchive {
  description: string;
  /** The flags that name it in a command. */
  flags: string;
  /** Whether the catalog is a cluster's database, not a data directory. */
  isCluster?: boolean;
}

function clusterVerdict(flags: string, isNew: boolean, claimKey?: string, manifestKey?: string): string {
  const restore = `"varve restore --catalog NEW_DATABASE_URL ${flags}"`;
  if (isNew) {
    return (
      "holds another broker's data, and this database is empty. To join its cluster, name the --catalog that the other " +
      `gateways have. To build a cluster from it, run ${restore}. For a new cluster, name an unused --archive.`
    );
  }
  const problem = claimKey
    ? `has been taken over by a restore (${claimKey})`
    : `holds ${manifestKey}, which this cluster did not write`;
  return `${problem}, so this cluster's database is out of date. Use the current catalog, or run ${restore}.`;
}

/** Nothing is published, evicted or deleted without its check, so two writers cannot harm what either has stored. */
export class ArchiveGuard {
  readonly #store: ObjectStore;
  readonly #catalog: GuardedCatalog;
  readonly #archive: GuardedArchive;
  readonly #ousted = deferred<Error>();
  #verdict: Error | undefined;

  constructor({ store, catalog }: { store: ObjectStore; catalog: GuardedCatalog }, archive: GuardedArchive) {
    this.#store = store;
    this.#catalog = catalog;
    this.#archive = archive;
  }

  /** Settles once the archive has proved to have another writer. That is for good. */
  get ousted(): Promise<Error> {
    return this.#ousted.promise;
  }

  get isOusted(): boolean {
    return this.#verdict !== undefined;
  }

  /** Fails unless the archive ends where the catalog says it does, and no restore has claimed it since. */
  async check(): Promise<void> {
    if (this.#verdict) throw this.#verdict;
    const { newest, claim, lastChange } = await this.#catalog.archiveProgress();
    const sequence = newest?.sequence ?? 0;
    const [claims, manifests] = await Promise.all([
      listNumbered(this.#store, CLAIMS, claim),
      listNumbered(this.#store, MANIFESTS, sequence),
    ]);
    // A failed restore's claim may land late, with this number. A real rival of that number shows by its manifests.
    const rivalClaim = claims.findLast(({ number }) => number > claim);
    // What a writer publishes after a restore has taken over counts for nothing.
    const current = manifests.filter((each) => each.claim >= claim).map(({ key }) => key);
    const rival = await this.#catalog.unknownManifest(sequence, current);
    // A slow listing may show what this broker has published and deleted since.
    if ((await this.#catalog.archiveProgress()).newest?.base !== newest?.base && newest) return this.check();
    if (rivalClaim ?? rival) throw this.#oust(lastChange === 0, rivalClaim?.key, rival);
    if (!newest || manifests.some(({ key }) => key === newest.key)) return;
    throw new VarveError(
      'missing',
      `The archive ${this.#archive.description} lacks ${newest.key}, which this broker stored there. ` +
        'Check the endpoint or the mount, and that nothing else deletes from the archive. If it is lost, run "varve repair".',
    );
  }

  #oust(isNew: boolean, claimKey: string | undefined, manifestKey: string | undefined): Error {
    const { description, flags, isCluster } = this.#archive;
    const restore = `"varve restore --data-dir NEW_DIR ${flags}"`;
    const forOneMachine = isNew
      ? `holds another broker's data. To carry on from it, run ${restore}. To read it, add --read-only. ` +
        'To join its cluster, add --catalog. For a new broker, name an unused --archive.'
      : claimKey
        ? `has been taken over by a restore (${claimKey}), so this data directory is out of date. Use the restored ` +
          `one, or run ${restore}. What this broker had not archived stays in its directory.`
        : `holds another broker's data: this one did not write ${manifestKey}. This data directory is a stale copy, ` +
          `or two brokers were given one archive. Use the current directory, or run ${restore}. ` +
          'If only its catalog is out of date, run "varve repair".';
    const message = isCluster ? clusterVerdict(flags, isNew, claimKey, manifestKey) : forOneMachine;
    this.#ousted.resolve((this.#verdict ??= new VarveError('usage', `The archive ${description} ${message}`)));
    return this.#verdict;
  }
}
