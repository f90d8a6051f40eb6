import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import { LogRation, NETWORK_RATION } from './log-ration.ts';

export const LIMITS = [
  ...(['connections', 'connections_per_address', 'connections_signing_in', 'sign_in_time'] as const),
  ...(['idle', 'stalled', 'memory', 'bad_request'] as const),
  ...(['groups', 'transactional_ids', 'producers', 'partitions'] as const),
] as const;
export type Limit = (typeof LIMITS)[number];

/** Counts what each limit turns away, and logs it once in a while. */
export class Refusals {
  readonly #parts: { clock: Clock; logger: Logger };
  readonly #tallies = new Map(LIMITS.map((limit) => [limit, { count: 0, warnings: new LogRation(NETWORK_RATION) }]));

  constructor(parts: { clock: Clock; logger: Logger }) {
    this.#parts = parts;
  }

  countOf(limit: Limit): number {
    return this.#tallies.get(limit)!.count;
  }

  /** Without a message it is only counted. */
  note(limit: Limit, message?: string, fields?: object): void {
    const tally = this.#tallies.get(limit)!;
    tally.count++;
    if (message === undefined) return;
    const { clock, logger } = this.#parts;
    tally.warnings.offer(clock, { subject: message }, (leftOut) => logger.warn({ ...fields, limit, leftOut }, message));
  }
}
