import test from 'ava';
import { pino } from 'pino';
import type { Context } from '../../../src/coordinator/runtime/machine.ts';
import { partitionFor, Runtime } from '../../../src/coordinator/runtime/runtime.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { MemoryStateLog } from '../support/memory-state-log.ts';
import { UNAVAILABLE } from '../support/rig.ts';

/** A machine that knows nothing of groups. */
function wordList() {
  const [stateLog, clock] = [new MemoryStateLog(1), new FakeClock()];
  const runtime = new Runtime({
    stateLog,
    clock,
    logger: pino({ level: 'silent' }),
    format: { encode: (word: string) => ({ key: Buffer.from(word), value: null }), decode: ({ key }) => String(key) },
    create(context: Context<string>) {
      const words: string[] = [];
      return { context, words, replay: (word: string) => void words.push(word), start: () => undefined };
    },
  });
  return { runtime, stateLog, clock, words: () => runtime.run('', ({ words }) => [...words]) };
}

test('keys fall on the partitions that Kafka gives them', (t) => {
  // From Kafka's `Utils.abs(key.hashCode()) % 50`. The last key's hash is the one whose absolute value overflows.
  const keys = ['', 'hello', 'consumer-group', 'grüppe-😀', 'polygenelubricants'];
  t.deepEqual(
    keys.map((key) => partitionFor(key, 50)),
    [0, 22, 38, 14, 0],
  );
});

test("a step's records are replayed at once and stored as one batch", async (t) => {
  const { runtime, stateLog } = wordList();
  const seen = await runtime.run('', ({ context, words }) => {
    context.emit(['a', 'b']);
    context.emit(['c']);
    return [...words];
  });
  t.deepEqual(seen, ['a', 'b', 'c']);
  t.is(stateLog.stored.length, 1);
});

test('a step that throws stores nothing, and its changes are undone', async (t) => {
  const { runtime, clock, words } = wordList();
  const fault = (context: Context<string>) => {
    context.emit(['half done']);
    throw new Error('a bug');
  };
  await runtime.run('', ({ context }) => context.emit(['kept']));
  await t.throwsAsync(
    runtime.run('', ({ context }) => fault(context)),
    UNAVAILABLE,
  );
  await runtime.run('', ({ context }) => context.after(1, () => fault(context)));
  clock.advance(1);
  t.deepEqual(await words(), ['kept']);
});
