import test from 'ava';
import fc from 'fast-check';
import { RangeCache } from '../../src/storage/read/range-cache.ts';

const PIECE = 10_000;
const content = Buffer.from(Uint32Array.from({ length: 500_000 }, (_, i) => i).buffer);

function setUp(budgetBytes = 1e6, concurrency = 2) {
  const store = { reads: [], failure: undefined, inFlight: 0, mostInFlight: 0 };
  async function load(source, position, sizeBytes) {
    store.reads.push([source, position, sizeBytes]);
    store.mostInFlight = Math.max(store.mostInFlight, ++store.inFlight);
    await new Promise(setImmediate);
    store.inFlight--;
    if (store.failure) throw store.failure;
    return Buffer.from(new Uint8Array(content.subarray(position, position + sizeBytes)).buffer);
  }
  const cache = new RangeCache(load, { budgetBytes, concurrency });
  return { store, cache, get: (...range) => cache.read(...range, Buffer.from) };
}

test('any mix of reads gets its own bytes, within the limit on connections', async (t) => {
  const rounds = fc.array(fc.array(fc.tuple(fc.constantFrom('a', 'b'), fc.nat(199)), { maxLength: 30 }));
  const property = fc.asyncProperty(rounds, async (lists) => {
    const { get, store } = setUp(100_000);
    for (const list of lists) {
      const results = await Promise.all(list.map(([source, piece]) => get(source, piece * PIECE, PIECE)));
      t.true(results.every((bytes, i) => bytes.equals(content.subarray(list[i][1] * PIECE).subarray(0, PIECE))));
    }
    t.true(store.mostInFlight <= 2);
  });
  await fc.assert(property, { seed: 3, numRuns: 50 });
});

test('neighbours share a read, which is then served from memory', async (t) => {
  const { get, store } = setUp();
  await Promise.all([2, 0, 1, 50].map((piece) => get('a', piece * PIECE, PIECE)));
  await get('a', PIECE, PIECE);
  t.deepEqual(store.reads, [
    ['a', 0, 3 * PIECE],
    ['a', 50 * PIECE, PIECE],
  ]);
});

test('the oldest reads are dropped beyond the budget', async (t) => {
  const { get, store } = setUp(2.5 * PIECE);
  for (const piece of [0, 10, 20, 20, 10, 0]) await get('a', piece * PIECE, PIECE);
  t.deepEqual(
    store.reads.map(([, position]) => position / PIECE),
    [0, 10, 20, 0],
  );
});

test('neither a failure nor a discarded range is remembered', async (t) => {
  const { cache, get, store } = setUp();
  store.failure = new Error('away');
  await t.throwsAsync(get('a', 0, PIECE), { message: 'away' });
  store.failure = undefined;
  await get('a', 0, PIECE);
  cache.discard('a', 0, PIECE);
  await get('a', 0, PIECE);
  t.is(store.reads.length, 3);
});
