import type { Followed } from '../../catalog/queries/follow.ts';
import type { Change } from '../../catalog/rows.ts';
import type { Storage } from '../../storage/storage.ts';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Cancel } from '../../system/clock.ts';
import { LogRation } from '../../system/log-ration.ts';
import { newestNote } from '../move/notes.ts';
import { arrivalsOf } from './source-changes.ts';
import { PATIENCE_MS, type Source, type SourceParts, type Standing } from './source.ts';

const POLL_MS = 1000;
/** One poll in this many lists all manifests, and another looks for a note that the archive has moved. */
const POLLS_PER_ROUND = 30;
const WARNING_INTERVAL_MS = 10 * 60_000;

interface Parts extends SourceParts {
  source: Source;
  storage: Storage;
  reloadConfigs: () => Promise<void>;
  /** The source's present leader epoch, which storage reads from here. */
  epoch: { value: number };
}

/** Polls another broker's archive, and keeps what this broker holds in memory in step with its catalog. */
export class Follower {
  readonly #parts: Parts;
  readonly #polling: BackgroundTask;
  #cancelTimer: Cancel | undefined;
  #pollCount = 0;
  #standing: Standing | undefined;
  #currentAtMs: number;
  readonly #warnings = new LogRation({ periodMs: WARNING_INTERVAL_MS, lines: 1 });
  /** Whether memory may have missed a change, because a call to the catalog failed. */
  #isStale = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#currentAtMs = parts.clock.now();
    this.#polling = new BackgroundTask('Following the archive', () => this.#poll(), parts);
  }

  /** The time since the archive was last seen to hold nothing newer than what is served. */
  get lagMs(): number {
    return this.#parts.clock.now() - this.#currentAtMs;
  }

  start(): void {
    this.#polling.wake();
    this.#cancelTimer = this.#parts.clock.after(POLL_MS, () => this.start());
  }

  /** Resolves once no poll is running. */
  idle(): Promise<void> {
    return this.#polling.idle();
  }

  /** Closes the store, which cuts a poll short. */
  async stop(): Promise<void> {
    this.#cancelTimer?.();
    await Promise.all([this.#polling.stop(), this.#parts.store.close()]);
  }

  async #poll(): Promise<boolean> {
    const { source, clock } = this.#parts;
    if (this.#isStale) await this.#recover();
    const turn = this.#pollCount++ % POLLS_PER_ROUND;
    if (turn === POLLS_PER_ROUND - 1) return this.#lookForMove().then(() => false);
    const startedAtMs = clock.now();
    const fromStart = turn === 0 || this.#standing !== 'current';
    this.#standing = undefined;
    this.#standing = await source.advance((...step) => this.#take(...step), fromStart);
    const { description, position } = source;
    if (this.#standing === 'current') this.#currentAtMs = startedAtMs;
    else if (this.#standing === 'unlisted') {
      this.#warn(`The archive ${description} no longer holds ${position!.key}. Check the endpoint or the mount`);
    } else if (source.waitedMs >= PATIENCE_MS) {
      this.#warn(`A manifest after ${position!.key} has not reached ${description}. Check the bucket's replication`);
    }
    return false;
  }

  /** The catalog answers in order and all is asked in one tick, so no reader meets new extents with old state. */
  async #take(commit: () => Promise<Followed>, changes?: Change[]): Promise<void> {
    const { catalog, storage, epoch, clock } = this.#parts;
    this.#isStale = true;
    const committed = commit().then((followed) => {
      epoch.value = followed.leaderEpoch;
      storage.topics.takeIn(followed);
      const compacted = changes?.flatMap((each) =>
        each.type === 'rewrite' && each.kind !== 'merge' ? each.extents : [],
      );
      if (compacted?.length !== 0) storage.log.sealed.forgetPlans(compacted);
    });
    const silentSinceMs = clock.now() - storage.log.partitions.producerExpiryMs;
    await Promise.all([committed, this.#reload(changes), catalog.expireProducers(silentSinceMs)]);
    this.#isStale = false;
  }

  async #recover(): Promise<void> {
    const { catalog, source, storage } = this.#parts;
    const { following, leaderEpoch } = await catalog.brokerState();
    source.resume(following);
    const changed = await catalog.allTopics();
    const ids = new Set(changed.map(({ id }) => id));
    const deleted = storage.topics.inMemory.filter(({ id, internal }) => !internal && !ids.has(id));
    await this.#take(() => Promise.resolve({ changed, deleted, leaderEpoch }));
  }

  async #reload(changes?: Change[]): Promise<void> {
    const { storage, reloadConfigs } = this.#parts;
    const { partitions } = storage.log;
    const arrivals = changes && arrivalsOf(changes);
    const topics = arrivals
      ? [...arrivals.keys()].flatMap((id) => storage.topics.cachedById(id) ?? [])
      : partitions.topics.filter(({ internal }) => !internal);
    const reloads = topics.map((topic) => partitions.reload(topic, arrivals?.get(topic.id)));
    if (!changes || changes.some(({ type }) => type === 'configs')) reloads.push(reloadConfigs());
    await Promise.all(reloads);
  }

  async #lookForMove(): Promise<void> {
    const { store, source } = this.#parts;
    const note = await newestNote(store, source.position!.claim);
    if (note?.state !== 'left') return;
    this.#warn(`The archive ${source.description} has moved, and grows no more. Restart with ${note.otherFlags}`);
  }

  #warn(message: string): void {
    const { clock, logger } = this.#parts;
    this.#warnings.offer(clock, {}, () => logger.warn(message));
  }
}
