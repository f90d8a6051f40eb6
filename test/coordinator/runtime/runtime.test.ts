import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import { pino } from 'pino';
import type { Context } from '../../../src/coordinator/runtime/machine.ts';
import { Runtime } from '../../../src/coordinator/runtime/runtime.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { partitionFor } from '../../../src/protocol/partition-for.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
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

test('a shard closes in the tick of a move, and is read again even if the same epoch comes back', async (t) => {
  const { runtime, stateLog, words } = wordList();
  await runtime.run('', ({ context }) => context.emit(['a']));
  const parked = runtime.run('', () => new Promise(() => {}));
  stateLog.move(0, undefined);
  t.is(runtime.peek(''), undefined);
  await t.throwsAsync(parked, { code: ErrorCode.NOT_COORDINATOR });
  await t.throwsAsync(words(), { code: ErrorCode.NOT_COORDINATOR });
  t.deepEqual(await runtime.runOnAll(() => 'led'), []);
  stateLog.move(0, 0);
  t.deepEqual(await words(), ['a']);
  t.deepEqual(stateLog.reads, [0, 0]);
});

test('a runtime that keeps its shards loaded reads one again under each new epoch, unasked', async (t) => {
  const { runtime, stateLog } = wordList();
  await runtime.keepLoaded();
  await nextTurn();
  stateLog.move(0, 0);
  stateLog.move(0, 2);
  await nextTurn();
  t.deepEqual(stateLog.reads, [0, 0]);
  t.truthy(runtime.peek(''));
});

test('a long load lets the event loop turn', async (t) => {
  const { runtime, stateLog, words } = wordList();
  const batch = buildBatch([{ key: Buffer.alloc(100_000, 'w'), timestamp: 0 }]);
  for (let count = 0; count < 20; count++) stateLog.stored.push({ partition: 0, batch });
  const loading = words();
  await nextTurn();
  t.is(runtime.peek(''), undefined);
  t.is((await loading).length, 20);
});
