import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Followed } from '../../catalog/queries/follow.ts';
import type { Change, FollowedManifest, Following, ReadManifest } from '../../catalog/rows.ts';
import { OFFSETS_TOPIC } from '../../storage/internal-topics.ts';
import type { Clock } from '../../system/clock.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import { noManifest } from '../archive-location.ts';
import { listNumbered, MANIFESTS, type NumberedObject } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { Chain, ChainBroken } from '../restore/chain.ts';
import { readManifest } from '../restore/read-manifest.ts';
import { runsOf } from './runs.ts';
import { forFollower } from './source-changes.ts';

/** Manifests are taken in together up to this much text, since each step costs a sync. */
const STEP_BYTES = 1024 * 1024;
/** How long a manifest that has not arrived is awaited, before a later checkpoint may stand in for it. */
export const PATIENCE_MS = 60_000;
const PROGRESS_INTERVAL_MS = 5000;

/** Makes one catalog transaction. Without `changes` it replaces all of the source. */
export type Take = (commit: () => Promise<Followed>, changes?: Change[]) => Promise<unknown>;

/** `waiting` means that the archive has later manifests, which do not lead on from here yet. */
export type Standing = 'current' | 'waiting' | 'unlisted';

export interface SourceParts {
  catalog: Catalog;
  store: ObjectStore;
  clock: Clock;
  logger: Logger;
}

/** Another broker's archive, and how far the catalog has followed it. It only lists and reads. */
export class Source {
  readonly description: string;
  readonly #parts: SourceParts;
  #position: Following | null;
  #waitingSinceMs: number | undefined;

  constructor(parts: SourceParts, description: string, position: Following | null) {
    this.#parts = parts;
    this.description = description;
    this.#position = position;
  }

  get position(): Following | null {
    return this.#position;
  }

  /** For how long later manifests have been listed that cannot be taken in. */
  get waitedMs(): number {
    return this.#parts.clock.now() - (this.#waitingSinceMs ?? this.#parts.clock.now());
  }

  /**
   * Brings the catalog as far as the archive allows, for one listing if there is nothing new. Only `fromStart` shows a
   * restore that went back behind the position.
   */
  async advance(take: Take, fromStart: boolean): Promise<Standing> {
    const before = this.#position;
    const objects = await listNumbered(this.#parts.store, MANIFESTS, fromStart ? 0 : before?.sequence);
    await (before ? this.#leadOn(take, before, objects) : this.#startOver(take));
    if (this.#position !== before) this.#waitingSinceMs = undefined;
    const head = runsOf(objects).at(-1)?.head;
    if (head && this.#isAhead(head)) {
      this.#waitingSinceMs ??= this.#parts.clock.now();
      return 'waiting';
    }
    this.#waitingSinceMs = undefined;
    return this.#position !== before || objects.some(({ key }) => key === before?.key) ? 'current' : 'unlisted';
  }

  /** After a commit that failed, and may have been made all the same. */
  resume(position: Following | null): void {
    this.#position = position;
  }

  /** Fails unless the archive holds manifests of the cluster that is followed. */
  async identify(): Promise<void> {
    const head = (await listNumbered(this.#parts.store, MANIFESTS)).at(-1);
    if (!head) throw noManifest(this.description);
    this.#checked(await readManifest(this.#parts.store, head));
  }

  #isAhead({ claim, number }: NumberedObject): boolean {
    const at = this.#position;
    return !at || claim > at.claim || (claim === at.claim && number > at.sequence);
  }

  async #leadOn(take: Take, at: Following, objects: NumberedObject[]): Promise<void> {
    const ahead = runsOf(objects).filter(({ head }) => this.#isAhead(head));
    if (ahead.length === 0) return;
    if (objects.some(({ claim, number }) => claim > at.claim && number <= at.sequence)) {
      return this.#startOver(take, 'A restore has shortened the log');
    }
    const { first, head } = ahead[0]!;
    if (first <= at.sequence + 1) {
      return this.#extend(take, at, head).catch((error: unknown) => this.#getPast(take, head, error));
    }
    // Old manifests are deleted in order, so while this one is there the next is more likely late than gone.
    if (objects.some(({ key }) => key === at.key) && this.waitedMs < PATIENCE_MS) return;
    return this.#startOver(take, 'The next manifest is gone');
  }

  async #extend(take: Take, at: Following, head: NumberedObject): Promise<void> {
    const { catalog, store } = this.#parts;
    const chain = await Chain.open(store, { from: at.sequence + 1, headKey: head.key });
    let step = { manifests: [] as FollowedManifest[], changes: [] as Change[], textBytes: 0 };
    const flush = async (): Promise<void> => {
      const { manifests, changes } = step;
      step = { manifests: [], changes: [], textBytes: 0 };
      if (manifests.length > 0) await take(() => this.#track(catalog.follow(changes, manifests), manifests), changes);
    };
    try {
      for await (const manifest of chain!.manifests(at)) {
        step.manifests.push(this.#checked(manifest));
        step.changes.push(...manifest.changes.flatMap(forFollower));
        if ((step.textBytes += manifest.textBytes) >= STEP_BYTES) await flush();
      }
    } finally {
      // What lies before a failure is served all the same.
      await flush();
    }
  }

  /** A fork calls for a start from the checkpoint, and so does a damaged manifest once there is one beyond it. */
  async #getPast(take: Take, head: NumberedObject, error: unknown): Promise<void> {
    if (!isFailure(error, 'damaged')) throw error;
    if (error instanceof ChainBroken) return this.#startOver(take, 'The archive has taken another course');
    if ((await readManifest(this.#parts.store, head)).base <= this.#position!.sequence + 1) throw error;
    return this.#startOver(take, 'The next manifest is damaged');
  }

  /** Does nothing unless a checkpoint and all after it have arrived, up to somewhere beyond the position. */
  async #startOver(take: Take, reason?: string): Promise<void> {
    const { catalog, clock, logger } = this.#parts;
    const chain = await this.#newestWhole();
    if (!chain) return;
    if (reason) logger.warn(`${reason}, so this broker starts over from the archive. Its groups keep their offsets`);
    this.#checked(chain.head);
    const manifests: FollowedManifest[] = [];
    const total = chain.head.sequence - chain.head.base + 1;
    let loggedAtMs = clock.now();
    for await (const manifest of chain.manifests()) {
      await catalog.stageChanges(manifests.length, manifest.changes.flatMap(forFollower));
      manifests.push(this.#checked(manifest));
      if (clock.now() - loggedAtMs < PROGRESS_INTERVAL_MS) continue;
      loggedAtMs = clock.now();
      logger.info(`Read ${manifests.length} of ${total} manifests`);
    }
    await take(() => this.#track(catalog.followStaged(OFFSETS_TOPIC.name, manifests), manifests));
  }

  async #newestWhole(): Promise<Chain | undefined> {
    const { store } = this.#parts;
    for (const { first, head } of runsOf(await listNumbered(store, MANIFESTS)).reverse()) {
      if (!this.#isAhead(head)) break;
      if ((await readManifest(store, head)).base >= first) return Chain.open(store, { headKey: head.key });
    }
    return undefined;
  }

  /** Returns the catalog's own promise, so that its caller hears of the outcome before any later call's does. */
  #track(committing: Promise<Followed>, manifests: FollowedManifest[]): Promise<Followed> {
    committing.then(
      () => (this.#position = manifests.at(-1)!),
      () => {},
    );
    return committing;
  }

  #checked({ clusterId, claim, sequence, hash, key, base }: ReadManifest): FollowedManifest {
    if ((this.#position?.clusterId ?? clusterId) === clusterId) return { clusterId, claim, sequence, hash, key, base };
    const fault = `The archive ${this.description} belongs to another cluster than this data directory has followed.`;
    throw new VarveError('usage', `${fault} Correct --archive, or use a new --data-dir.`);
  }
}
