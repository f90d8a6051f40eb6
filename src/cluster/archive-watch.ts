// A gateway that has lost the archive or its disk can neither seal, nor hand over, nor take over: it is stranded.
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import { ableGateways } from '../catalog/cluster-rows.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { messageOf } from '../system/errors.ts';
import type { GatewayStorage } from './gateway-storage.ts';
import type { SegmentCache } from './segment-cache.ts';
import type { SlotPlacement } from './slot-placement.ts';

/** In leases: how long the archive must be silent here, and then how long it must answer here and not there. */
const PATIENCE = 3;
/** After an outage that it shared, the others may still be waiting for requests that hang. */
const PATIENCE_AFTER_OUTAGE = 20;

interface Parts {
  catalog: Pick<Catalog, 'setStranded' | 'fenceStranded'>;
  store: Pick<ObjectStore, 'check'>;
  storage: Pick<GatewayStorage, 'checkDisk'>;
  cache: Pick<SegmentCache, 'totals'>;
  placement: Pick<SlotPlacement, 'epoch' | 'view' | 'isCutOff' | 'catchUp'>;
  clock: Clock;
  logger: Logger;
}

/**
 * Tells the cluster whether this gateway is stranded, and fences another that is while it holds something. Only a
 * gateway that reaches the archive does that, so an outage for all moves nothing.
 */
export class ArchiveWatch {
  readonly #parts: Parts;
  readonly #leaseMs: number;
  readonly #acting: BackgroundTask;
  /** Leases in a row without an answer. */
  #silentCount: number;
  /** Leases to let pass before it judges others. */
  #restCount = 0;
  /** By epoch: the leases in a row in which that gateway was stranded, and this one had an answer. */
  #suspects = new Map<number, number>();
  #sealedCount = 0;
  #hasAnswer = false;
  #isAsking = false;
  #isDiskBad = false;
  #failure = 'The archive or the disk does not answer.';
  #cancelTick: Cancel | undefined;

  constructor(parts: Parts, leaseMs: number) {
    this.#parts = parts;
    this.#leaseMs = leaseMs;
    this.#silentCount = this.#isMarked ? PATIENCE : 0;
    this.#acting = new BackgroundTask('Telling the cluster who reaches the archive', () => this.#act(), parts);
  }

  get isStranded(): boolean {
    return this.#silentCount >= PATIENCE;
  }

  start(): void {
    if (!this.#isAsking) void this.#ask();
    this.#cancelTick = this.#parts.clock.after(this.#leaseMs, () => {
      this.#judge();
      this.start();
    });
  }

  stop(): Promise<void> {
    this.#cancelTick?.();
    return this.#acting.stop();
  }

  get #isMarked(): boolean {
    const { view, epoch } = this.#parts.placement;
    return view.stranded.includes(epoch);
  }

  async #ask(): Promise<void> {
    this.#isAsking = true;
    try {
      await this.#parts.storage.checkDisk().catch((error: unknown) => {
        this.#isDiskBad = true;
        throw error;
      });
      this.#isDiskBad = false;
      await this.#parts.store.check();
      this.#hasAnswer = true;
    } catch (error) {
      this.#failure = messageOf(error);
    }
    this.#isAsking = false;
  }

  #judge(): void {
    const { cache, placement } = this.#parts;
    // Under load the question may wait for a connection, and a seal is as good an answer. But a full disk still seals
    // the internal topics.
    const hasAnswer = this.#hasAnswer || (cache.totals.archivedSegments > this.#sealedCount && !this.#isDiskBad);
    this.#hasAnswer = false;
    this.#sealedCount = cache.totals.archivedSegments;
    this.#silentCount = hasAnswer ? 0 : this.#silentCount + 1;
    this.#restCount = this.isStranded ? PATIENCE_AFTER_OUTAGE - PATIENCE : Math.max(this.#restCount - 1, 0);
    const isAble = ableGateways(placement.view).includes(placement.epoch);
    const mayJudge = hasAnswer && isAble && this.#restCount === 0 && !placement.isCutOff;
    const suspects = mayJudge ? this.#strandedHolders() : [];
    this.#suspects = new Map(suspects.map((epoch) => [epoch, (this.#suspects.get(epoch) ?? 0) + 1]));
    if (!placement.isCutOff) this.#acting.wake();
  }

  #strandedHolders(): number[] {
    const { stranded, steward, gateways, slots } = this.#parts.placement.view;
    const holders = new Set([steward, ...gateways.map(({ heir }) => heir), ...slots.map(({ owner }) => owner)]);
    return stranded.filter((epoch) => holders.has(epoch));
  }

  async #act(): Promise<boolean> {
    const { catalog, placement, logger } = this.#parts;
    const { isStranded } = this;
    if (isStranded !== this.#isMarked) {
      await catalog.setStranded(isStranded);
      if (isStranded) logger.error(`This gateway cannot seal, and takes no slots. ${this.#failure}`);
      else logger.info('This gateway can seal again');
      await placement.catchUp();
    }
    for (const { epoch, nodeId } of placement.view.gateways) {
      if ((this.#suspects.get(epoch) ?? 0) < PATIENCE || !(await catalog.fenceStranded(epoch))) continue;
      logger.warn(`Fenced gateway ${nodeId}, which has lost the archive or its disk`);
      await placement.catchUp();
    }
    return false;
  }
}
