import type { Logger } from 'pino';
import { excerpt } from '../../storage/config-edits.ts';
import type { Clock } from '../../system/clock.ts';
import { Operation, ResourceType, type Asker } from '../access.ts';

const PERIOD_MS = 60_000;
const MAX_LINES = 100;
/** So that one client cannot crowd the others out of the log. */
const MAX_LINES_PER_PRINCIPAL = 10;

function nameIn(names: Record<string, number>, code: number): string | undefined {
  return Object.keys(names).find((name) => names[name] === code);
}

/** Clients retry what is denied, so each denial is logged once a minute, and only so many of them. */
export class DenialLog {
  readonly #logger: Logger;
  readonly #clock: Clock;
  /** This period's, by principal. */
  readonly #logged = new Map<string | undefined, Set<string>>();
  #lines = 0;
  #unlogged = 0;
  #periodEndMs = -Infinity;

  constructor(logger: Logger, clock: Clock) {
    this.#logger = logger;
    this.#clock = clock;
  }

  add({ principal, host }: Asker, operation: Operation, type: ResourceType, name: string): void {
    if (this.#clock.now() >= this.#periodEndMs) {
      this.#periodEndMs = this.#clock.now() + PERIOD_MS;
      this.#logged.clear();
      this.#lines = 0;
    }
    const logged = this.#logged.get(principal) ?? new Set<string>();
    const hasRoom = this.#lines < MAX_LINES && logged.size < MAX_LINES_PER_PRINCIPAL;
    const what = hasRoom && `${nameIn(Operation, operation)} on ${nameIn(ResourceType, type)} ${excerpt(name)}`;
    if (!what || logged.has(what)) {
      this.#unlogged++;
      return;
    }
    this.#logged.set(principal, logged.add(what));
    this.#lines++;
    this.#logger.warn({ host, unloggedDenials: this.#unlogged }, `Denied ${what} to ${excerpt(principal ?? null)}`);
    this.#unlogged = 0;
  }
}
