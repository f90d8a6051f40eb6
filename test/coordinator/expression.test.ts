import test from 'ava';
import { RE2JS } from 're2js';
import { compileExpression, MAX_INSTRUCTIONS, MAX_WIDE_CLASSES } from '../../src/coordinator/expression.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';

const compile = (source: string) => compileExpression(source, 'It');
const refusal = (message: RegExp) => ({ code: ErrorCode.INVALID_REGULAR_EXPRESSION, message });

test('a program may reach the limit and not pass it', (t) => {
  const largest = '.?'.repeat((MAX_INSTRUCTIONS - 2) / 2);
  t.is(compile(largest).instructions, MAX_INSTRUCTIONS);
  t.true(compile(largest).matches('a'.repeat(249)));
  t.throws(() => compile(`${largest}a`), refusal(/20000 instructions/));
});

test('a list of names that fills a request string is valid, and matches whole names', (t) => {
  const { matches } = compile(Array.from({ length: 1600 }, (_, n) => `orders-region-${n * 61}`).join('|'));
  t.deepEqual(['orders-region-6100', 'orders-region-6101', 'x-orders-region-61'].map(matches), [true, false, false]);
});

test('a few Unicode classes are valid, and so are many plain ranges', (t) => {
  t.true(compile('\\pL'.repeat(MAX_WIDE_CLASSES)).matches('é'.repeat(MAX_WIDE_CLASSES)));
  t.true(compile(`(?i)${'[a-z]'.repeat(200)}`).matches('A'.repeat(200)));
  t.true(compile('[a-é]'.repeat(200)).matches('a'.repeat(200)));
});

test.serial('what would take long to compile never reaches the compiler', (t) => {
  const original = RE2JS.compile;
  t.teardown(() => void (RE2JS.compile = original));
  RE2JS.compile = () => t.fail('It was compiled');
  t.throws(() => compile('.{0,1000}'.repeat(49)), refusal(/instructions/));
  for (const wide of ['\\pL', '[\\P{Lu}]', '[a-\u{1e900}]', '[a-\\\u{1e900}]', '[a-\\x{1e900}]', '[A-\\777]']) {
    t.throws(() => compile(`(?si)${wide.repeat(MAX_WIDE_CLASSES + 1)}`), refusal(/Unicode classes/));
  }
});
