import { setImmediate } from 'node:timers/promises';
import { compileExpression, type Expression } from '../expression.ts';
import { quoted } from './refusals.ts';

/** The first scan lets other clients in this often. */
const TURN_MS = 10;

/** A subscription by regular expression, and the names of the topics that it matches. */
export class Pattern {
  readonly names = new Set<string>();
  /** Until `names` is complete. */
  scanning: Promise<void> | undefined;
  readonly #expression: Expression;

  /** `topics` may change during the scan. */
  constructor(source: string, topics: Iterable<string>) {
    this.#expression = compileExpression(source, `SubscribedTopicRegex \`${quoted(source)}\``);
    this.scanning = this.#scan(topics).then(() => (this.scanning = undefined));
  }

  consider(name: string): void {
    if (this.#expression.matches(name)) this.names.add(name);
  }

  async #scan(topics: Iterable<string>): Promise<void> {
    let turnEnd = performance.now() + TURN_MS;
    for (const name of topics) {
      this.consider(name);
      if (performance.now() < turnEnd) continue;
      await setImmediate();
      turnEnd = performance.now() + TURN_MS;
    }
  }
}
