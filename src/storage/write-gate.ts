import type { Logger } from 'pino';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { Cancel, Clock } from '../system/clock.ts';

/** Producers wait this long before they are refused, since a healthy broker often has room again by then. */
export const PATIENCE_MS = 800;

/** Clients retry both. The codes differ because Produce carries no message before version 8. */
const CODES = { disk: ErrorCode.KAFKA_STORAGE_ERROR, backlog: ErrorCode.NOT_ENOUGH_REPLICAS };

export type RefusalCause = keyof typeof CODES;
export const REFUSAL_CAUSES = Object.keys(CODES) as RefusalCause[];

export interface Limit {
  /** How much may be unsealed. It may be negative. */
  unsealedBytes: number;
  /** Names the cause and the cure. */
  explain(): string;
}

/**
 * Decides whether producers may write. Each limit is a ceiling on the bytes taken since the start, so it holds between
 * two measurements however fast they write, and costs an append one comparison.
 */
export class WriteGate {
  /** While it is, producers wait, and then are refused. */
  isShut = false;
  /** Called when the gate shuts, starts to refuse, and opens. */
  onChange: () => void = () => {};
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #limits = new Map<RefusalCause, { ceiling: number; explain(): string }>();
  #takenBytes = 0;
  #sealedBytes = 0;
  #ceiling = Infinity;
  #isRefusing = false;
  #isStopped = false;
  #cancelPatience: Cancel | undefined;

  constructor({ clock, logger }: { clock: Clock; logger: Logger }) {
    this.#clock = clock;
    this.#logger = logger;
  }

  get unsealedBytes(): number {
    return this.#takenBytes - this.#sealedBytes;
  }

  /** Since the start. */
  get sealedBytes(): number {
    return this.#sealedBytes;
  }

  isRefusingFor(cause: RefusalCause): boolean {
    return this.#isRefusing && this.#takenBytes >= (this.#limits.get(cause)?.ceiling ?? Infinity);
  }

  /** Counts what is appended, by anyone. */
  take(sizeBytes: number): void {
    if ((this.#takenBytes += sizeBytes) >= this.#ceiling) this.#update();
  }

  countSealed(sizeBytes: number): void {
    this.#sealedBytes += sizeBytes;
  }

  limit(cause: RefusalCause, limit: Limit): void {
    this.#limits.set(cause, { ceiling: this.#sealedBytes + limit.unsealedBytes, explain: () => limit.explain() });
    this.#ceiling = Math.min(...Array.from(this.#limits.values(), ({ ceiling }) => ceiling));
    this.#update();
  }

  /** What to tell a producer, or nothing while it should wait. */
  refusal(): KafkaError | undefined {
    const cause = REFUSAL_CAUSES.find((each) => this.isRefusingFor(each));
    return cause && new KafkaError(CODES[cause], this.#limits.get(cause)!.explain());
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancelPatience?.();
  }

  #update(): void {
    if (this.#isStopped || this.isShut === this.#takenBytes >= this.#ceiling) return;
    this.isShut = !this.isShut;
    if (this.#isRefusing) this.#logger.info('Producers may write again');
    this.#isRefusing = false;
    this.#cancelPatience?.();
    if (this.isShut) this.#cancelPatience = this.#clock.after(PATIENCE_MS, () => this.#refuse());
    this.onChange();
  }

  #refuse(): void {
    this.#isRefusing = true;
    this.#logger.warn(`Producers are refused with an error that they retry. ${this.refusal()!.message}`);
    this.onChange();
  }
}
