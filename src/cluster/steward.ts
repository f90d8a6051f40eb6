import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import { ableGateways, NOBODY, SLOT_COUNT, standsBack } from '../catalog/cluster-rows.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { LoadWatch, planMoves } from './balance.ts';
import type { SlotPlacement } from './slot-placement.ts';

const ROUND_MS = 5000;
/** Lets the loads of slots that have moved be measured again. */
const REST_MS = 15_000;

/** Publishing manifests, rewriting and deleting, of which a cluster has one each. */
export interface Duties {
  /** Says that there is a change to publish. */
  wake(): void;
  idle(): Promise<void>;
  /** With `isLast`, it first tells the archive that the cluster has stopped cleanly. */
  stop(isLast: boolean): Promise<void>;
}

export interface StewardParts {
  catalog: Catalog;
  placement: SlotPlacement;
  clock: Clock;
  logger: Logger;
}

/** Holds the steward's lease whenever it is free, and does what only one gateway does: the duties, and balancing. */
export class Steward {
  duties: Duties | undefined;
  readonly #parts: StewardParts;
  readonly #holding: BackgroundTask;
  readonly #balancing: BackgroundTask;
  readonly #loadWatch = new LoadWatch();
  #startDuties: (() => Promise<Duties>) | undefined;
  #isLast = false;
  #balancedFor = '';
  #restsUntilMs = 0;
  #cancelTimer: Cancel | undefined;

  constructor(parts: StewardParts) {
    this.#parts = parts;
    this.#holding = new BackgroundTask("Holding the steward's lease", () => this.#hold(), parts);
    this.#balancing = new BackgroundTask('Balancing', () => this.#balance(), parts);
  }

  async start(startDuties: () => Promise<Duties>): Promise<void> {
    this.#startDuties = startDuties;
    this.#tick();
    await this.#holding.idle();
  }

  /** Says that the view has changed. */
  wake(): void {
    this.#holding.wake();
    this.#balancing.wake();
  }

  /** For the last gateway to stop, which has the archive to finish. */
  stayToTheEnd(): void {
    this.#isLast = true;
    this.wake();
  }

  idle(): Promise<void> {
    return this.#holding.idle();
  }

  async stop(isLast: boolean): Promise<void> {
    this.#cancelTimer?.();
    await Promise.all([this.#holding.stop(), this.#balancing.stop()]);
    await this.duties?.stop(isLast);
  }

  #tick(): void {
    this.wake();
    this.#cancelTimer = this.#parts.clock.after(ROUND_MS, () => this.#tick());
  }

  get #serving(): number[] {
    return this.#parts.placement.view.gateways.filter(({ state }) => state === 'serving').map(({ epoch }) => epoch);
  }

  async #hold(): Promise<boolean> {
    const { catalog, placement, logger } = this.#parts;
    const { state, epoch, view } = placement;
    if (!this.#startDuties || state === 'fenced') return false;
    const isWanted = this.#isLast || state === 'serving' || (state === 'draining' && this.#serving.length === 0);
    if (view.steward === epoch && isWanted) {
      if (this.duties) return false;
      this.duties = await this.#startDuties();
      logger.info('This gateway is the steward: it publishes manifests, rewrites, deletes and balances');
      this.#balancing.wake();
      return true;
    }
    await this.duties?.stop(false);
    this.duties = undefined;
    if (view.steward !== (isWanted ? NOBODY : epoch) || (isWanted && !this.#isLast && standsBack(view, epoch)))
      return false;
    await catalog.holdStewardship(isWanted);
    await placement.catchUp();
    return true;
  }

  async #balance(): Promise<boolean> {
    const { catalog, placement, clock } = this.#parts;
    const members = String([
      placement.view.gateways.map(({ epoch, state }) => [epoch, state]),
      placement.view.stranded,
    ]);
    const areNew = members !== this.#balancedFor;
    if (!this.duties || (!areNew && clock.now() < this.#restsUntilMs)) return false;
    const [reports] = await Promise.all([catalog.gatewayReports(), catalog.tidyCluster()]);
    const { slots } = placement.view;
    const serving = ableGateways(placement.view);
    const weighed = slots.map(({ id, owner, target }) => ({
      id,
      owner: serving.includes(target) ? target : owner,
      load: reports.get(owner)?.loads[id] ?? 0,
      isPinned: id >= SLOT_COUNT,
    }));
    // A gateway that has just come takes its share of any load at once.
    const movesLoad = this.#loadWatch.isLopsided(weighed, serving, clock.now()) || areNew;
    const targets = serving.length > 1 ? planMoves(weighed, serving, movesLoad) : new Map<number, number>();
    const moves = slots.flatMap(({ id, owner }) => (targets.has(id) ? [{ id, owner, target: targets.get(id)! }] : []));
    if (moves.length > 0) await catalog.aimSlots(moves);
    this.#balancedFor = members;
    this.#restsUntilMs =
      clock.now() + (weighed.some(({ id, load }) => load > 0 && targets.has(id)) ? REST_MS : ROUND_MS / 2);
    if (moves.length > 0) await placement.catchUp();
    return false;
  }
}
