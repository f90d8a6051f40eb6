import test from 'ava';
import { SilenceWatch } from '../../src/cluster/heartbeat.ts';

/** Looks at these times at a gateway 1 that beats and a gateway 2 that does not. Returns when 2 counts as silent. */
function silentAt(times: number[]) {
  const watch = new SilenceWatch(3000);
  return times.filter((nowMs, beat) => {
    const pulses = [
      { epoch: 1, beat, stands: true },
      { epoch: 2, beat: 0, stands: true },
      { epoch: 3, beat: 0, stands: false },
    ];
    return String(watch.look({ pulses }, nowMs).map(({ epoch }) => epoch)) === '2';
  });
}

test('a gateway is silent after a lease without a new beat', (t) => {
  t.deepEqual(silentAt([0, 1000, 2000, 2999, 3000, 4000]), [3000, 4000]);
});

test('time in which the watcher heard nothing, or its clock jumped, does not count', (t) => {
  t.deepEqual(silentAt([0, 1000, 60_000, 61_000, 62_000, 63_000]), [63_000]);
  t.deepEqual(silentAt([5000, 6000, 7000, 0, 1000, 2000]), []);
});
