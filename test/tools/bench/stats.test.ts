import test from 'ava';
import { figuresOf, median, medianFigures, Tally } from '../../../tools/bench/stats.ts';

function round(seconds: number) {
  const tally = new Tally();
  for (let i = 100; i > 0; i--) {
    tally.count(10, 5_000_000);
    tally.time(i / 100);
  }
  return figuresOf(tally, { seconds, brokerCpuSeconds: 1.5, generatorCpuSeconds: 0.25 });
}

test('a median orders by value, and is halfway between the middle two of an even count', (t) => {
  t.is(median([100, 9, 20]), 20);
  t.is(median([100, 9, 20, 30]), 25);
  t.is(median([7]), 7);
});

test('a round gives rates, percentiles and CPU per GB', (t) => {
  t.deepEqual(round(2), {
    seconds: 2,
    mb: 500,
    recordsPerSecond: 500,
    mbPerSecond: 250,
    timed: 100,
    timedPerSecond: 50,
    meanMs: 0.505,
    p50Ms: 0.5,
    p99Ms: 0.99,
    deliveryP50Ms: 0,
    deliveryP99Ms: 0,
    brokerCpuSecondsPerGb: 3,
    generatorCpuSecondsPerGb: 0.5,
    brokerCpuMsEach: 15,
    generatorCpuMsEach: 2.5,
  });
});

test('one slow round does not move the reported figures', (t) => {
  t.deepEqual(medianFigures([round(50), round(1), round(2)]), round(2));
});
