import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { GatewayReport, Pulse } from '../catalog/cluster-rows.ts';
import type { Heard } from '../catalog/queries/pulse.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { coalesce } from '../system/coalesce.ts';
import { messageOf } from '../system/errors.ts';

export const BEATS_PER_LEASE = 12;

/**
 * Finds the gateways whose heartbeats have stood still for a lease. Only time in which the watcher itself reached the
 * catalog counts, so an outage of the catalog makes nobody look dead, and no two clocks need agree.
 */
export class SilenceWatch {
  readonly #leaseMs: number;
  #heard = new Map<number, { beat: number; sinceMs: number }>();
  #lookedAtMs = -Infinity;

  constructor(leaseMs: number) {
    this.#leaseMs = leaseMs;
  }

  look({ pulses }: Heard, nowMs: number): Pulse[] {
    const gapMs = nowMs - this.#lookedAtMs;
    const before = gapMs >= 0 && gapMs <= this.#leaseMs / 2 ? this.#heard : undefined;
    const standing = pulses.filter(({ stands }) => stands);
    this.#lookedAtMs = nowMs;
    this.#heard = new Map(
      standing.map(({ epoch, beat }) => {
        const last = before?.get(epoch);
        return [epoch, last?.beat === beat ? last : { beat, sinceMs: nowMs }];
      }),
    );
    return standing.filter(({ epoch }) => nowMs - this.#heard.get(epoch)!.sinceMs >= this.#leaseMs);
  }
}

interface Parts {
  /** A connection of its own, which no other work holds up. */
  lane: Catalog;
  clock: Clock;
  logger: Logger;
  tell(): [Omit<Pulse, 'beat'>, GatewayReport];
  onHeard(heard: Heard, silent: Pulse[]): void;
  /** Called when it has not reached the catalog for a lease, and when it does again. */
  onCutOff(isCutOff: boolean): void;
}

/** Says that this gateway lives. It runs on the loop that serves clients, so a gateway that hangs falls silent. */
export class Heartbeat {
  /** Resolves with what a beat that starts after the call hears. */
  readonly beat = coalesce(() => this.#beat());
  readonly #parts: Parts;
  readonly #leaseMs: number;
  readonly #watch: SilenceWatch;
  #count = 0;
  #failure = 'It does not answer.';
  #isCutOff = false;
  #isStopped = false;
  #cancelTick: Cancel | undefined;
  #cancelLease: Cancel | undefined;

  constructor(parts: Parts, leaseMs: number) {
    this.#parts = parts;
    this.#leaseMs = leaseMs;
    this.#watch = new SilenceWatch(leaseMs);
  }

  start(): void {
    this.#renew();
    this.#tick();
  }

  wake(): void {
    if (!this.#isStopped) this.beat().catch(() => {});
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancelTick?.();
    this.#cancelLease?.();
  }

  #tick(): void {
    this.wake();
    this.#cancelTick = this.#parts.clock.after(this.#leaseMs / BEATS_PER_LEASE, () => this.#tick());
  }

  async #beat(): Promise<Heard> {
    const { lane, clock, logger } = this.#parts;
    const [pulse, report] = this.#parts.tell();
    const heard = await lane.beat({ ...pulse, beat: ++this.#count }, report).catch((error: unknown) => {
      this.#failure = messageOf(error);
      throw error;
    });
    if (this.#isStopped) return heard;
    this.#parts.onHeard(heard, this.#watch.look(heard, clock.now()));
    if (!heard.pulses.some(({ epoch, stands }) => epoch === pulse.epoch && stands)) return heard;
    if (this.#isCutOff) logger.info('The catalog is back, and this gateway serves again');
    this.#renew();
    return heard;
  }

  #renew(): void {
    const { clock, logger } = this.#parts;
    this.#parts.onCutOff((this.#isCutOff = false));
    this.#cancelLease?.();
    this.#cancelLease = clock.after(this.#leaseMs, () => {
      logger.error(`This gateway has not reached the catalog for a lease, and turns clients away. ${this.#failure}`);
      this.#parts.onCutOff((this.#isCutOff = true));
    });
  }
}
