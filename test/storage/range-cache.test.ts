import test from 'ava';
import fc from 'fast-check';
import { Arena } from '../../src/storage/read/arena.ts';
import { Loans } from '../../src/storage/read/loans.ts';
import { OpenFiles } from '../../src/storage/read/open-files.ts';
import { ACTIVE_MS, RangeCache } from '../../src/storage/read/range-cache.ts';

const PIECE = 10_000;
const rangeOf = (source, start, sizeBytes = PIECE) => ({ source, start, end: start + sizeBytes });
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
  const clock = { nowMs: 0, now: () => clock.nowMs };
  const cache = new RangeCache(load, { budgetBytes, concurrency }, clock);
  return { store, cache, clock, get: (...range) => cache.read(rangeOf(...range), (bytes) => Buffer.from(bytes)) };
}

async function settle() {
  for (let turn = 0; turn < 50; turn++) await new Promise(setImmediate);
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

test('reads that overlap get all their bytes, as when one reader takes an extent whole and another by blocks', async (t) => {
  const ranges = fc.array(fc.tuple(fc.nat(12), fc.integer({ min: 1, max: 8 })), { minLength: 2, maxLength: 6 });
  const property = fc.asyncProperty(ranges, async (list) => {
    const { get } = setUp();
    const isWhole = async ([first, count]) =>
      (await get('a', first * PIECE, count * PIECE)).equals(content.subarray(first * PIECE, (first + count) * PIECE));
    return (await Promise.all(list.map(isWhole))).every(Boolean);
  });
  await t.notThrowsAsync(fc.assert(property, { seed: 3, numRuns: 100 }));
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
  cache.discard(rangeOf('a', 0));
  await get('a', 0, PIECE);
  t.is(store.reads.length, 3);
});

test('reading ahead waits for room, lets a needed read pass, and reads nothing twice', async (t) => {
  const { cache, get, store } = setUp(8 * PIECE);
  const starts = Array.from({ length: 30 }, (_, index) => index * 5 * PIECE);
  for (const start of starts) cache.expect(rangeOf('a', start), { readAtMs: 0 }, false);
  await settle();
  t.is(store.reads.length, 6);
  cache.expect(rangeOf('b', 0, 100), { readAtMs: 0 }, true);
  await settle();
  t.deepEqual(store.reads.slice(6), [['b', 0, 100]]);
  for (const start of starts) await get('a', start).then(settle);
  t.is(store.reads.length, starts.length + 1);
});

test('a reader that has stopped gives its room up to one that has not', async (t) => {
  const { cache, clock, store } = setUp(8 * PIECE);
  for (let index = 0; index < 30; index++) cache.expect(rangeOf('gone', index * 5 * PIECE), { readAtMs: 0 }, false);
  await settle();
  clock.nowMs = ACTIVE_MS + 1;
  cache.expect(rangeOf('here', 0), { readAtMs: clock.nowMs }, false);
  await settle();
  t.deepEqual(store.reads.slice(6), [['here', 0, PIECE]]);
});

test('lent memory is not used again before it is back, and only half the cache is lent', async (t) => {
  const sizeBytes = 32 * 1024;
  const load = async (source, _position, _size, place) => place.fill(source);
  const cache = new RangeCache(load, { budgetBytes: 5 * sizeBytes, concurrency: 2 }, { now: () => 0 });
  const loans = new Loans();
  const lend = (source) => cache.read(rangeOf(source, 0, sizeBytes), (bytes, take) => take(loans) && bytes);
  const [a, b] = [await lend('a'), await lend('b')];
  cache.discard(rangeOf('a', 0, sizeBytes));
  for (const source of 'cdefghij') t.false(await lend(source));
  cache.clear();
  t.false(await lend('k'));
  t.deepEqual([a, b], [Buffer.alloc(sizeBytes, 'a'), Buffer.alloc(sizeBytes, 'b')]);
  loans.end();
  t.truthy(await lend('l'));
});

test('the parts of an arena never overlap, and are one again when all are back', (t) => {
  const sizeBytes = 256 * 1024;
  const property = fc.property(
    fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 60_000 })), { size: 'medium' }),
    (steps) => {
      const arena = new Arena(sizeBytes);
      const held = [];
      const giveBack = ([part, mark]) => (t.true(part.equals(Buffer.alloc(part.length, mark))), arena.giveBack(part));
      for (const [mark, [takes, number]] of steps.entries()) {
        const part = takes && arena.take(number);
        if (part) held.push([part.fill(mark), mark]);
        else held.splice(number % held.length, 1).forEach(giveBack);
      }
      held.forEach(giveBack);
      t.truthy(arena.take(sizeBytes));
    },
  );
  fc.assert(property, { seed: 4, numRuns: 50 });
});

test('reads that follow at once share an open file, and neither an idle file nor a failure is kept', async (t) => {
  const calls = [];
  const files = new OpenFiles({
    async open() {
      if (calls.push('open') === 1) throw new Error('away');
      return { close: async () => calls.push('close') };
    },
  });
  await t.throwsAsync(files.open('a', 'read'), { message: 'away' });
  for (let count = 0; count < 3; count++) await (await files.open('a', 'read')).close();
  await settle();
  await files.open('a', 'read');
  t.deepEqual(calls, ['open', 'open', 'close', 'open']);
});
