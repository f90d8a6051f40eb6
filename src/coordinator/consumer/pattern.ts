import { setImmediate } from 'node:timers/promises';
import { RE2JS, RE2JSSyntaxException } from 're2js';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { quoted } from './refusals.ts';

/** A match costs the name's length times this at worst. Any pattern without counted repeats fits. */
export const MAX_PATTERN_INSTRUCTIONS = 100_000;
/** The first scan lets other clients in this often. */
const TURN_MS = 10;

/** A subscription by regular expression, and the names of the topics that it matches. */
export class Pattern {
  readonly names = new Set<string>();
  /** Until `names` is complete. */
  scanning: Promise<void> | undefined;
  readonly #expression: RE2JS;

  /** `topics` may change during the scan. */
  constructor(source: string, topics: ReadonlyMap<string, unknown>) {
    this.#expression = compile(source);
    this.scanning = this.#scan(topics).then(() => (this.scanning = undefined));
  }

  consider(name: string): void {
    if (this.#expression.testExact(name)) this.names.add(name);
  }

  async #scan(topics: ReadonlyMap<string, unknown>): Promise<void> {
    let turnEnd = performance.now() + TURN_MS;
    for (const name of topics.keys()) {
      this.consider(name);
      if (performance.now() < turnEnd) continue;
      await setImmediate();
      turnEnd = performance.now() + TURN_MS;
    }
  }
}

/** A counted repeat, with its highest count; or an escape, a class or a single character. */
const TOKEN = /\{(?:\d+,)?(\d{1,3}|1000),?\}|\\[pPx]\{\w*\}|\\.|\[(?:\\.|[^\\\]]){1,256}\]|./gs;

/** About how many atoms a pattern has with its repeats written out. Compiling a vast one would take seconds. */
function expandedLength(source: string): number {
  const openedAt: number[] = [];
  let length = 0;
  let lastAtom = 0;
  for (const [token, count] of source.matchAll(TOKEN)) {
    if (count) length += lastAtom * Math.max(Number(count) - 1, 0);
    else if (token === '(') openedAt.push(length);
    else if (token === ')') lastAtom = length - (openedAt.pop() ?? length);
    else length += lastAtom = 1;
  }
  return length;
}

function compile(source: string): RE2JS {
  let fault = 'expression too large';
  try {
    const expression = expandedLength(source) <= MAX_PATTERN_INSTRUCTIONS && RE2JS.compile(source);
    if (expression && expression.programSize() <= MAX_PATTERN_INSTRUCTIONS) return expression;
  } catch (error) {
    if (error instanceof RE2JSSyntaxException) fault = error.getDescription();
    else if (!(error instanceof RangeError)) throw error;
  }
  throw new KafkaError(
    ErrorCode.INVALID_REGULAR_EXPRESSION,
    `SubscribedTopicRegex \`${quoted(source)}\` is not a valid regular expression: ${fault}.`,
  );
}
