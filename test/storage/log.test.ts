import test from 'ava';
import fc from 'fast-check';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf, createTopic, produce, readValues } from '../support/records.ts';

const partition = fc.nat(2);
const write = fc.record({
  partition,
  count: fc.integer({ min: 1, max: 4 }),
  size: fc.oneof(fc.nat(50), fc.nat(60_000)),
});
const step = fc.oneof(
  { arbitrary: fc.record({ writes: fc.array(write, { minLength: 1, maxLength: 20, size: 'max' }) }), weight: 6 },
  {
    arbitrary: fc.record({ read: partition, from: fc.nat(), maxBytes: fc.constantFrom(1, 70_000, 1 << 20) }),
    weight: 4,
  },
  fc.constantFrom('evict', 'restart'),
);

test('every partition reads as it was written, from any offset, across ring, seals, tiers and restarts', async (t) => {
  const segmentSize = fc.constantFrom(4096, 300_000, 1 << 26);
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 30, size: 'max' }),
    segmentSize,
    async (steps, segmentSize) => {
      const options = { dataDir: await temporaryFolder(t), segmentSize, localSize: 1 << 20 };
      const start = () => startTestBroker(t, options, { journalCapacityBytes: 2 << 20 });
      let broker = await start();
      let wire = await broker.connect();
      await createTopic(wire, 't', 3);
      const model = [[], [], []];
      for (const each of [...steps, ...[0, 1, 2].map((read) => ({ read, from: 0 }))]) {
        if (each === 'evict') await broker.offload({ evict: true });
        else if (each === 'restart') {
          await broker.stop();
          broker = await start();
          wire = await broker.connect();
        } else if ('writes' in each) {
          const sent = each.writes.map(async ({ partition, count, size }) => {
            const offset = model[partition].length;
            const values = Array.from({ length: count }, (_, i) => `${partition}.${offset + i} `.padEnd(size, '.'));
            model[partition].push(...values);
            t.is((await produce(wire, 't', partition, batchOf(values))).baseOffset, offset);
          });
          await Promise.all(sent);
        } else {
          const from = each.from % (model[each.read].length + 1);
          t.deepEqual(await readValues(wire, 't', each.read, from, each.maxBytes), model[each.read].slice(from));
        }
      }
      await broker.stop();
      t.deepEqual(
        broker.logs.filter(({ level }) => level >= 50),
        [],
      );
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 12 });
});

test('an idle partition is dropped and loaded again with its offsets and producers, which expire after a day', async (t) => {
  const clock = new FakeClock();
  let loads = 0;
  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    return { ...catalog, statesOf: (...args) => (loads++, catalog.statesOf(...args)) };
  }
  const broker = await startTestBroker(t, {}, { clock, openCatalog });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  const send = (baseSequence) =>
    produce(wire, 't', 0, batchOf(['x'], { producerId: 1, producerEpoch: 0, baseSequence }, clock.now()));
  await send(0);
  await broker.offload();
  clock.advance(20 * 60_000);
  t.like(await send(0), { baseOffset: 0 });
  t.is(loads, 2);
  t.like(await send(7), { errorCode: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER });
  clock.advance(25 * 3600_000);
  t.like(await send(7), { baseOffset: 1 });
});
