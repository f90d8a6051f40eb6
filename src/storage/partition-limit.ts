import type { Catalog } from '../catalog/catalog.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { Clock } from '../system/clock.ts';
import type { Refusals } from '../system/refusals.ts';

/** Counting reads every topic, so in between this adds up what it admits. Other gateways create topics too. */
const RECOUNT_WHEN_FULL_MS = 1000;
const RECOUNT_MS = 60_000;

/** Bounds the partitions of all topics together, and with them what a Metadata reply or loading them all can cost. */
export class PartitionLimit {
  readonly #maxCount: number;
  readonly #parts: { catalog: Catalog; clock: Clock; refusals: Refusals };
  #count = 0;
  #countedAtMs = -Infinity;
  #counting: Promise<void> | undefined;

  constructor(maxCount: number, parts: { catalog: Catalog; clock: Clock; refusals: Refusals }) {
    this.#maxCount = maxCount;
    this.#parts = parts;
  }

  async admit(count: number): Promise<void> {
    const fits = (): boolean => this.#count + count <= this.#maxCount;
    if (this.#parts.clock.now() - this.#countedAtMs >= (fits() ? RECOUNT_MS : RECOUNT_WHEN_FULL_MS)) {
      await (this.#counting ??= this.#recount().finally(() => (this.#counting = undefined)));
    }
    if (fits()) return void (this.#count += count);
    const message = `The broker may have ${this.#maxCount} partitions in all (--max-partitions).`;
    this.#parts.refusals.note('partitions', `Refused new partitions. ${message}`);
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, message);
  }

  async #recount(): Promise<void> {
    this.#count = await this.#parts.catalog.partitionTotal();
    this.#countedAtMs = this.#parts.clock.now();
  }
}
