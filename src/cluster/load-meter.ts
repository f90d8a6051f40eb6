import type { Partitions } from '../storage/partitions.ts';
import type { Clock } from '../system/clock.ts';
import type { SlotPlacement } from './slot-placement.ts';

const SAMPLE_MS = 1000;
const MEMORY_MS = 5000;

/** The bytes a second that each of this gateway's slots takes in and serves, as a moving average. */
export class LoadMeter {
  readonly #partitions: Partitions;
  readonly #placement: SlotPlacement;
  readonly #clock: Clock;
  #loads: Record<number, number> = {};
  #sampledAtMs: number;

  constructor(partitions: Partitions, placement: SlotPlacement, clock: Clock) {
    this.#partitions = partitions;
    this.#placement = placement;
    this.#clock = clock;
    this.#sampledAtMs = clock.now();
  }

  get loads(): Record<number, number> {
    const elapsedMs = this.#clock.now() - this.#sampledAtMs;
    if (Math.abs(elapsedMs) < SAMPLE_MS) return this.#loads;
    this.#sampledAtMs += elapsedMs;
    const sums = new Map<number, number>();
    for (const partition of this.#partitions.all()) {
      if (partition.trafficBytes === 0) continue;
      const { id } = this.#placement.slotOf(partition.topic, partition.id.partition);
      sums.set(id, (sums.get(id) ?? 0) + partition.trafficBytes);
      partition.trafficBytes = 0;
    }
    const weight = Math.min(Math.abs(elapsedMs) / MEMORY_MS, 1);
    const loads = this.#placement.ownSlots.map(({ id }): [number, number] => {
      const now = ((sums.get(id) ?? 0) * 1000) / Math.abs(elapsedMs);
      return [id, Math.floor(weight * now + (1 - weight) * (this.#loads[id] ?? 0))];
    });
    return (this.#loads = Object.fromEntries(loads.filter(([, load]) => load > 0)));
  }
}
