import { BackgroundTask } from '../../system/background-task.ts';
import type { Clock } from '../../system/clock.ts';
import { isLoss, messageOf } from '../../system/errors.ts';
import { formatCount } from '../../system/format.ts';
import { within } from '../../system/within.ts';
import { Copier, removeSpools, type CopyParts } from './copier.ts';
import { newestNote, writeNote, type MoveNote } from './notes.ts';
import { Pause } from './pause.ts';
import type { MovePlan } from './plan.ts';
import { Progress } from './progress.ts';
import { auditTarget, reserveTarget } from './target.ts';

const SEGMENTS_PER_QUERY = 256;
/** How long a new segment's upload waits for its second copy. */
const MIRROR_MS = 30_000;
/** The old archive may be gone for good. With the waits between them, these take about five minutes. */
const LAST_NOTE_TRIES = 16;

/** What the rest of offload has to know of a move. */
export interface MoveInProgress {
  /** Every write to the archive, with its record in the catalog, runs outside this. */
  readonly pause: Pause;
  holds(work: 'retiring' | 'deleting'): boolean;
  /** Resolves once the new archive is the only one, and fails with the first step that fails. */
  finish(): Promise<void>;
}

/**
 * Moves the archive. The old one gets every segment and manifest, and so stays whole, until the new one has all
 * segments and then all manifests. With offload paused, the catalog then switches in one step.
 */
export class Mover implements MoveInProgress {
  readonly pause = new Pause();
  readonly #parts: CopyParts & { clock: Clock };
  readonly #plan: MovePlan;
  readonly #dataDir: string;
  readonly #stopping = new AbortController();
  readonly #copier: Copier;
  readonly #moving: BackgroundTask;
  #publishAll: () => Promise<void> = () => Promise.resolve();
  /** Whether new segments go to both archives. That keeps the copy from falling behind them. */
  #mirrors = false;
  #isClosing = false;
  #isSwitchInDoubt = false;
  #arriving: Promise<void> | undefined;
  #isOldNoted = false;
  #lastNoteTries = 0;
  #isDone = false;

  constructor(parts: CopyParts & { clock: Clock }, plan: MovePlan, dataDir: string) {
    this.#parts = parts;
    this.#plan = plan;
    this.#dataDir = dataDir;
    this.#copier = new Copier(parts, { dataDir, oldUrl: plan.from.url }, this.#stopping.signal);
    this.#moving = new BackgroundTask('Moving the archive', () => this.#step(), parts);
    parts.store.mirror = (key, path) => this.#mirror(key, path);
    parts.store.beforeWrite = () => this.#settle();
  }

  /** `publishAll` resolves once a manifest holds every change that was made before the call. */
  start(publishAll: () => Promise<void>): void {
    this.#publishAll = publishAll;
    this.#moving.wake();
  }

  holds(work: 'retiring' | 'deleting'): boolean {
    return !this.#parts.store.isSwitched && (work === 'deleting' || this.#isClosing);
  }

  finish(): Promise<void> {
    return this.#moving.runUntil(() => this.#isDone);
  }

  idle(): Promise<void> {
    return this.#moving.idle();
  }

  /** Resolves once the copies under way have ended, which closing the store brings about. */
  async stop(): Promise<void> {
    const stopped = this.#moving.stop();
    this.#mirrors = false;
    this.#stopping.abort();
    await Promise.all([stopped, this.#copier.idle()]);
  }

  async #step(): Promise<boolean> {
    if (this.#isDone) return false;
    try {
      await this.#settle();
      if (!this.#parts.store.isSwitched) await this.#copyAndSwitch();
    } finally {
      this.#mirrors = this.#isClosing = false;
    }
    await this.#end();
    return false;
  }

  async #copyAndSwitch(): Promise<void> {
    const { catalog, store, guard, logger } = this.#parts;
    await reserveTarget(catalog, store.target, this.#plan);
    await this.#copySegments();
    const lostCount = await auditTarget(catalog, store.target);
    if (lostCount > 0)
      logger.warn(`The new archive has lost ${formatCount(lostCount, 'object')}. They are copied again`);
    await this.#copySegments();
    // From here on, the catalog forgets no segment that the newest manifest still needs.
    this.#isClosing = true;
    await this.#publishAll();
    await this.#copyManifests().catch((error: unknown) => this.#replaceManifests(error));
    await this.pause.during(async () => {
      await this.#copySegments();
      await this.#copier.idle();
      await this.#copyManifests();
      await reserveTarget(catalog, store.target, this.#plan);
      await guard.check();
      this.#stopping.signal.throwIfAborted();
      this.#isSwitchInDoubt = true;
      await catalog.switchArchive();
      await this.#settle();
      // The old archive is out of date from the next manifest on, so it is told before that if it can be.
      await this.#noteInOld().catch(() => {});
    });
  }

  /** Takes only those that exist at its start, so it ends however fast new ones come. */
  async #copySegments(): Promise<void> {
    const { catalog } = this.#parts;
    const { nextSegmentId } = await catalog.brokerState();
    const progress = new Progress(this.#parts, await catalog.leftToCopy());
    for (let afterId = 0; ;) {
      this.#mirrors = !this.#stopping.signal.aborted;
      const page = (await catalog.segmentsToCopy(afterId, SEGMENTS_PER_QUERY)).filter(({ id }) => id < nextSegmentId);
      if (page.length === 0) return;
      await this.#copier.copySegments(page, ({ sizeBytes }) => progress.add(sizeBytes));
      afterId = page.at(-1)!.id;
    }
  }

  async #copyManifests(): Promise<void> {
    const { catalog } = this.#parts;
    const { newest, claimKey } = await catalog.archiveProgress();
    if (claimKey) await this.#copier.copyClaim(claimKey);
    await this.#copier.copyManifests(await catalog.manifestsToCopy(newest?.base ?? 1));
  }

  /** A new checkpoint needs none of the manifests before it. */
  async #replaceManifests(error: unknown): Promise<void> {
    const { catalog, clock, logger } = this.#parts;
    if (!isLoss(error)) throw error;
    logger.warn(`${error.message} The move writes a checkpoint in its place`);
    await catalog.logCheckpoint(clock.now());
    await this.#publishAll();
    await this.#copyManifests();
  }

  /** A failure only leaves the segment to the copy, which reports an archive that is away. */
  async #mirror(key: string, path: string): Promise<void> {
    if (!this.#mirrors) return;
    const isCopied = await within(this.#copier.mirror(key, path), MIRROR_MS, this.#parts.clock).catch(() => false);
    if (!isCopied) this.#mirrors = false;
  }

  /** A commit that failed may have been made. And nothing goes to the new archive while a restore would refuse it. */
  async #settle(): Promise<void> {
    const { catalog, store } = this.#parts;
    if (this.#isSwitchInDoubt) store.isSwitched = (await catalog.brokerState()).move?.isSwitched ?? true;
    this.#isSwitchInDoubt = false;
    if (!store.isSwitched) return;
    await (this.#arriving ??= this.#note('arrived').catch((error: unknown) => {
      this.#arriving = undefined;
      throw error;
    }));
  }

  async #noteInOld(): Promise<void> {
    if (!this.#isOldNoted) await this.#note('left');
    this.#isOldNoted = true;
  }

  async #note(state: Exclude<MoveNote['state'], 'incoming'>): Promise<void> {
    const { catalog, store } = this.#parts;
    const [where, other] = state === 'left' ? [store.old, this.#plan.to] : [store.target, this.#plan.from];
    const { clusterId, claim } = await catalog.brokerState();
    if ((await newestNote(where, claim))?.state === state) return;
    await writeNote(where, { state, clusterId, claim, otherFlags: other.flags });
  }

  async #end(): Promise<void> {
    const { catalog, disk, logger } = this.#parts;
    const { from, to } = this.#plan;
    await this.#noteInOld().catch((error: unknown) => {
      if (++this.#lastNoteTries < LAST_NOTE_TRIES) throw error;
      logger.warn(`${from.description} could not be marked as moved. Never restore from it. ${messageOf(error)}`);
    });
    await removeSpools(disk, this.#dataDir);
    const faultCount = (await catalog.brokerState()).move?.faultCount ?? 0;
    await catalog.setMove(null);
    this.#isDone = true;
    const moved = `The archive has moved to ${to.description}.`;
    if (faultCount === 0) return logger.info(`${moved} ${from.description} is no longer used, and may be removed`);
    const faults = `${formatCount(faultCount, 'segment')} could not be copied whole`;
    logger.warn(`${moved} ${faults}: run "varve verify --deep" before you remove ${from.description}`);
  }
}
