import test from 'ava';
import { Pace } from '../../../src/offload/rewrite/pace.ts';
import { FakeClock } from '../../support/fake-clock.ts';

function pauseAfterOneSecond(producedBytes, isUrgent = false) {
  const [clock, gate] = [new FakeClock(), { sealedBytes: 5, unsealedBytes: 0 }];
  const pace = new Pace({ clock, storage: { log: { appender: { gate } } } });
  const endStep = pace.startStep();
  clock.advance(1000);
  gate.sealedBytes += producedBytes;
  endStep(isUrgent);
  return pace.pauseMs;
}

test('merging pauses for the longer the faster producers write, and never stops', (t) => {
  t.deepEqual(
    [0, 16e6, 32e6, 64e6, 3200e6].map((bytes) => pauseAfterOneSecond(bytes)),
    [0, 125, 1000, 8000, 19_000],
  );
});

test('deleted data that is due to leave gets half of the time under any load', (t) => {
  t.is(pauseAfterOneSecond(3200e6, true), 1000);
});
