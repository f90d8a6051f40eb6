import test from 'ava';
import { untilStopped } from '../../src/cli/interruption.ts';

test("npm's echo of Ctrl-C is still heard after the work has stopped, so it cannot cut off the report", async (t) => {
  await untilStopped(async () => {});
  t.false(process.emit('SIGHUP', 'SIGHUP'));
  await untilStopped(async (stopped) => {
    process.emit('SIGHUP', 'SIGHUP');
    t.true(stopped.aborted);
  });
  t.true(process.emit('SIGHUP', 'SIGHUP'));
});
