import type { Logger } from 'pino';
import type { Clock } from '../../system/clock.ts';
import { excerpt } from '../../system/format.ts';
import { LogRation } from '../../system/log-ration.ts';
import { Operation, ResourceType, type Asker } from '../access.ts';

function nameIn(names: Record<string, number>, code: number): string | undefined {
  return Object.keys(names).find((name) => names[name] === code);
}

/** Clients retry what is denied, so each denial is logged once a minute, and only so many of them. */
export class DenialLog {
  readonly #logger: Logger;
  readonly #clock: Clock;
  readonly #ration = new LogRation({ periodMs: 60_000, lines: 100, linesPerSource: 10 });

  constructor(logger: Logger, clock: Clock) {
    this.#logger = logger;
    this.#clock = clock;
  }

  add({ principal, host }: Asker, operation: Operation, type: ResourceType, name: string): void {
    const subject = `${nameIn(Operation, operation)} on ${nameIn(ResourceType, type)} ${excerpt(name)}`;
    this.#ration.offer(this.#clock, { subject, source: principal }, (unloggedDenials = 0) =>
      this.#logger.warn({ host, unloggedDenials }, `Denied ${subject} to ${excerpt(principal ?? null)}`),
    );
  }
}
