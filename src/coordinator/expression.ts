// Compiles clients' regular expressions. Neither compiling nor one match can be interrupted, so their size is limited.
import { createRequire } from 'node:module';
import type { RE2JS as Program } from 're2js';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';

/** A match costs the text's length times this at worst. */
export const MAX_INSTRUCTIONS = 20_000;
/** Each is one instruction, but the compiler copies a Unicode table or folds the case of up to 125,000 letters for it. */
export const MAX_WIDE_CLASSES = 20;

const UNICODE_CLASS = /\\[pP]/g;
const RANGE_PAST_ASCII = /-(?:\\?\P{ASCII}|\\[x0-7])/gu;
const IGNORES_CASE = /\(\?[msU]*i/;
/** A counted repeat, with its highest count; or an escape, a class or a single character. */
const TOKEN = /\{(?:\d+,)?(\d{1,3}|1000),?\}|\\[pPx]\{\w*\}|\\.|\[(?:\\.|[^\\\]]){1,256}\]|./gs;

export interface Expression {
  instructions: number;
  /** Whether the whole text matches. */
  matches(text: string): boolean;
}

/** About how many atoms a pattern has with its repeats written out. */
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

function wideClassCount(source: string): number {
  const count = (pattern: RegExp): number => source.match(pattern)?.length ?? 0;
  return count(UNICODE_CLASS) + (IGNORES_CASE.test(source) ? count(RANGE_PAST_ASCII) : 0);
}

/** About what the compiled expression costs in memory. */
export function programBytes(source: string): number {
  const wideClasses = Math.min(wideClassCount(source), MAX_WIDE_CLASSES);
  return 4000 + 200 * Math.min(expandedLength(source), MAX_INSTRUCTIONS) + 20_000 * wideClasses;
}

/** The program, or what is wrong with the source. */
function programOf(source: string): Program | string {
  // Most brokers never see a pattern, and need not load this.
  const { RE2JS, RE2JSSyntaxException } = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  const tooLarge = `more than ${MAX_INSTRUCTIONS} instructions`;
  if (wideClassCount(source) > MAX_WIDE_CLASSES) return `more than ${MAX_WIDE_CLASSES} Unicode classes`;
  // The compiler merges the common prefixes of alternatives, so a program may be shorter than its source.
  if (expandedLength(source) > 2 * MAX_INSTRUCTIONS) return tooLarge;
  try {
    const program = RE2JS.compile(source);
    return program.programSize() > MAX_INSTRUCTIONS ? tooLarge : program;
  } catch (error) {
    if (error instanceof RE2JSSyntaxException) return error.getDescription();
    if (error instanceof RangeError) return 'expression too large';
    throw error;
  }
}

/** `subject` names the source in the error. */
export function compileExpression(source: string, subject: string): Expression {
  const program = programOf(source);
  if (typeof program === 'string') {
    const message = `${subject} is not a valid regular expression: ${program}.`;
    throw new KafkaError(ErrorCode.INVALID_REGULAR_EXPRESSION, message);
  }
  // Unlike `testExact`, this builds no automaton, whose states take a large program five times as long, and are kept.
  return { instructions: program.programSize(), matches: (text) => program.matcher(text).matches() };
}
