import test from 'ava';
import { BackgroundTask } from '../../src/system/background-task.ts';
import { FakeClock } from '../support/fake-clock.ts';

const settle = () => new Promise(setImmediate);

function setUp() {
  const clock = new FakeClock(0);
  const state = { work: 0, failure: undefined, attemptsAtMs: [], logs: [] };
  const logger = { error: (_, message) => state.logs.push(message), info: (message) => state.logs.push(message) };
  async function step() {
    state.attemptsAtMs.push(clock.now());
    if (state.failure) throw state.failure;
    return state.work > 0 && state.work-- > 0;
  }
  return { clock, state, task: new BackgroundTask('Working', step, { clock, logger }) };
}

test('it works until nothing is left', async (t) => {
  const { state, task } = setUp();
  state.work = 3;
  task.wake();
  await settle();
  t.deepEqual([state.work, state.attemptsAtMs.length], [0, 4]);
});

test('it tries again at growing intervals that a wake does not shorten, and says when it works again', async (t) => {
  const { clock, state, task } = setUp();
  state.failure = new Error('Away.');
  for (let tick = 0; tick < 8; tick++) {
    task.wake();
    await settle();
    if (tick === 6) state.failure = undefined;
    if (tick < 7) clock.advance(250);
  }
  t.deepEqual(state.attemptsAtMs.slice(0, 4), [0, 250, 750, 1750]);
  t.deepEqual(state.logs.slice(-2), ['Working failed, and will be tried again. Away.', 'Working works again']);
});

test('a caller who waits gets a fresh attempt and its failure, and none after a stop', async (t) => {
  const { clock, state, task } = setUp();
  state.failure = new Error('Away.');
  for (const attempts of [1, 2]) {
    await t.throwsAsync(
      task.runUntil(() => false),
      { message: 'Away.' },
    );
    t.is(state.attemptsAtMs.length, attempts);
  }
  await task.stop();
  await t.throwsAsync(
    task.runUntil(() => false),
    { message: /stopping/ },
  );
  t.is(clock.timerCount, 0);
});
