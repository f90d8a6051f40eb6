import type { Catalog } from '../catalog/catalog.ts';
import type { Pulse, WorkRequest } from '../catalog/cluster-rows.ts';
import type { Heard } from '../catalog/queries/pulse.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Disk } from '../system/disk.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { sleep } from '../system/clock.ts';
import { within } from '../system/within.ts';
import { ArchiveWatch } from './archive-watch.ts';
import type { GatewayStorage } from './gateway-storage.ts';
import { dueSlots, handOver } from './handover.ts';
import { Heartbeat } from './heartbeat.ts';
import { Inbox, type InboxParts } from './inbox.ts';
import { LoadMeter } from './load-meter.ts';
import { Steward } from './steward.ts';
import { Takeovers } from './takeover.ts';

const FIRST_POLL_MS = 2;
const LAST_POLL_MS = 100;
/** A manifest costs more than a seal, so a stream of seals shares one. */
const BEATS_PER_MANIFEST = 6;
/** How long the reply to an admin request waits for the other gateways to know of it. */
const SPREAD_MS = 1000;
/** A stop that cannot hand over in this time leaves that to a takeover. */
const LEAVE_MS = 20_000;
/** Lets clients hear that their partitions have moved before the connections close. */
const LINGER_MS = 500;

export interface MemberParts extends InboxParts {
  storage: GatewayStorage;
  pulseLane: Catalog;
  store: ObjectStore;
  disk: Disk;
}

/** This gateway's part in the cluster, for one term. */
export class Member {
  readonly steward: Steward;
  readonly inbox: Inbox;
  readonly #parts: MemberParts;
  readonly #heartbeat: Heartbeat;
  readonly #archiveWatch: ArchiveWatch;
  readonly #takeovers: Takeovers;
  readonly #handingOver: BackgroundTask;
  #beatsSincePublishing = Infinity;
  #nextChange = 0;
  #isFenced = false;
  #ending: 'handed over' | 'last' | undefined;

  constructor(parts: MemberParts, seen: number, leaseMs: number) {
    const { storage, placement, cache, clock } = (this.#parts = parts);
    const inbox = (this.inbox = new Inbox(parts, seen));
    const meter = new LoadMeter(storage.log.partitions, placement, clock);
    this.steward = new Steward(parts);
    this.#archiveWatch = new ArchiveWatch(parts, leaseMs);
    this.#takeovers = new Takeovers(parts);
    this.#handingOver = new BackgroundTask('Handing over', () => handOver(parts), parts);
    const tell = (): Omit<Pulse, 'beat'> => {
      const horizonMs = storage.log.appender.unsealedSinceMs ?? clock.now();
      return { epoch: placement.epoch, seen: inbox.seen, done: inbox.done, horizonMs };
    };
    this.#heartbeat = new Heartbeat(
      {
        ...{ ...parts, lane: parts.pulseLane },
        tell: () => [tell(), { loads: meter.loads, totals: cache.totals }],
        onHeard: (heard, silent) => this.#hear(heard, silent),
        onCutOff: (isCutOff) => placement.setCutOff(isCutOff || this.#isFenced),
      },
      leaseMs,
    );
    inbox.onProgress = () => this.#heartbeat.wake();
    placement.catchUp = inbox.catchUp;
    placement.onChanged(() => this.#follow());
    void storage.failed.then(() => {
      this.#isFenced = true;
      placement.setCutOff(true);
    });
  }

  get isStranded(): boolean {
    return this.#archiveWatch.isStranded;
  }

  start(): void {
    this.#heartbeat.start();
    this.#archiveWatch.start();
    this.#follow();
  }

  /** Says that there may be notices. */
  wake(): void {
    // The next heartbeat tries again.
    this.inbox.catchUp().catch(() => {});
  }

  /** Resolves once every gateway has done it, or has been taken over. */
  async ask(request: WorkRequest, timeoutMs: number): Promise<void> {
    const number = await this.#parts.catalog.postRequest(request);
    this.wake();
    if (await this.poll(({ pulses }) => pulses.every(({ done, stands }) => stands && done >= number), timeoutMs))
      return;
    const problem = `Not every gateway could ${request.type} within ${timeoutMs / 1000} s.`;
    throw new VarveError(
      'unavailable',
      `${problem} Check the archive, and see "varve cluster" and the gateways' logs.`,
    );
  }

  /** Gives the other gateways a moment to learn of all that has changed, so that a client may ask any of them next. */
  async spread(): Promise<void> {
    const spreading = this.inbox.catchUp().then(() => {
      const { seen } = this.inbox;
      return this.poll(({ pulses }) => pulses.every((pulse) => !pulse.stands || pulse.seen >= seen), SPREAD_MS);
    });
    await within(spreading, SPREAD_MS, this.#parts.clock).catch(() => {});
  }

  /** Returns whether the heartbeats come to show this in time. */
  async poll(holds: (heard: Heard) => boolean | Promise<boolean>, timeoutMs: number): Promise<boolean> {
    const { clock } = this.#parts;
    const deadlineMs = clock.now() + timeoutMs;
    for (let pauseMs = FIRST_POLL_MS; !this.#isFenced; pauseMs = Math.min(2 * pauseMs, LAST_POLL_MS)) {
      if (await holds(await this.#parts.pulseLane.listen())) return true;
      if (clock.now() >= deadlineMs) break;
      await sleep(clock, pauseMs);
    }
    return false;
  }

  /** Resolves once it has passed on all that the new state asks for. Returns whether no other gateway stays. */
  async become(state: 'serving' | 'draining' | 'leaving'): Promise<boolean> {
    const { catalog, placement } = this.#parts;
    const isLast = await catalog.setGatewayState(state);
    if (isLast) this.steward.stayToTheEnd();
    await this.inbox.catchUp();
    await this.#handingOver.runUntil(() => this.#isFenced || dueSlots(placement).length === 0);
    await this.steward.idle();
    return isLast;
  }

  /** The first step of a stop, while clients are still served. */
  async leave(): Promise<void> {
    const { placement, clock, logger } = this.#parts;
    if (this.#isFenced) return;
    const leaving = this.become('leaving').then(async (isLast) => {
      this.#ending = 'handed over';
      if (!isLast) return sleep(clock, LINGER_MS);
      // Others that stop at the same time still have seals to commit.
      const isAlone = (): boolean => placement.view.gateways.length === 1 && placement.view.steward === placement.epoch;
      if (await placement.until(isAlone, LEAVE_MS / 2)) this.#ending = 'last';
      await this.steward.idle();
    });
    const cause = await within(leaving, LEAVE_MS, clock).then(
      () => `It took more than ${LEAVE_MS / 1000} s.`,
      messageOf,
    );
    if (!this.#ending)
      logger.warn(`Stopping without a hand-over. The catalog keeps the journal for a takeover. ${cause}`);
  }

  async stop(): Promise<void> {
    const { catalog, store, placement } = this.#parts;
    const ending = this.#isFenced ? undefined : this.#ending;
    await this.steward.stop(ending === 'last');
    this.#heartbeat.stop();
    const tasks = [this.#archiveWatch, this.#takeovers, this.#handingOver, this.inbox];
    // Closing the store cuts their uploads short.
    await Promise.all([...tasks.map((task) => task.stop()), store.close()]);
    if (this.#isFenced || placement.isCutOff) return;
    // If this fails, the lease runs out.
    await (ending ? catalog.releaseGateway(placement.epoch) : catalog.fenceGateway(placement.epoch)).catch(() => {});
  }

  #hear({ pulses, lastNotice, nextChange }: Heard, silent: Pulse[]): void {
    const { storage, placement } = this.#parts;
    if (!pulses.some(({ epoch, stands }) => epoch === placement.epoch && stands)) return storage.fence();
    this.#takeovers.note(silent);
    if (lastNotice > this.inbox.seen) this.wake();
    if (++this.#beatsSincePublishing < BEATS_PER_MANIFEST || nextChange === this.#nextChange) return;
    this.steward.duties?.wake();
    this.#nextChange = nextChange;
    this.#beatsSincePublishing = 0;
  }

  #follow(): void {
    const { storage, placement } = this.#parts;
    if (placement.state === 'fenced') storage.fence();
    if (this.#isFenced || placement.isCutOff) return;
    for (const task of [this.#handingOver, this.#takeovers, this.steward]) task.wake();
  }
}
