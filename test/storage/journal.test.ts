import test from 'ava';
import fc from 'fast-check';
import { batchSize } from '../../src/protocol/batch.ts';
import { randomUuid } from '../../src/protocol/uuid.ts';
import { entryHeader, HEADER_BYTES, readEntries } from '../../src/storage/journal/format.ts';
import { Journal } from '../../src/storage/journal/journal.ts';
import { scanJournal } from '../../src/storage/journal/scan.ts';
import { batchOf } from '../support/records.ts';

const CAPACITY = 16 * 4096;
const header = { version: 1, salt: 7, startPosition: CAPACITY, capacityBytes: CAPACITY, closed: false, clusterId: '' };
const author = { entryHeader: entryHeader(randomUuid(), 3), onDurable() {} };

function setUp() {
  const stored = Buffer.alloc(HEADER_BYTES + CAPACITY);
  const writes = [];
  const file = {
    read: async (into, position) => stored.copy(into, 0, Math.min(position, stored.length)),
    async write(bytes, position) {
      writes.push([position, bytes.length]);
      stored.set(bytes, position);
    },
  };
  async function scan(from, salt = header.salt) {
    const ring = Buffer.alloc(CAPACITY);
    const { frames, ending } = await scanJournal(file, ring, { ...header, salt }, from);
    const entries = frames.flatMap((frame) => [...readEntries(ring, frame)]);
    return {
      ending,
      batches: entries.map(({ batchAt }) => ring.subarray(batchAt, batchAt + batchSize(ring, batchAt))),
    };
  }
  return { stored, writes, scan, journal: new Journal(file, Buffer.alloc(CAPACITY), header) };
}

const step = fc.oneof(
  { arbitrary: fc.integer({ min: 0, max: CAPACITY / 4 }), weight: 5 },
  fc.constantFrom('sync', 'cut', 'release'),
  fc.constant('release'),
);

test('a scan finds exactly what was appended since the last release, however the ring wraps', async (t) => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 120, size: 'max' }), async (steps) => {
    const { journal, scan, writes } = setUp();
    const cuts = [];
    const appended = [];
    let released = { position: header.startPosition, count: 0 };
    for (const each of steps) {
      if (each === 'cut') cuts.push({ position: journal.cut(), count: appended.length });
      else if (typeof each === 'number') {
        const batch = batchOf([String(appended.length).padEnd(each, 'x')]);
        const hasRoom = journal.hasRoom(batch.length, 0);
        t.true(hasRoom || appended.length > released.count, 'an empty journal has room');
        if (hasRoom) journal.append(author, batch, appended.push(batch));
      } else await journal.synced();
      if (each === 'release' && cuts.length > 0) journal.release((released = cuts.shift()).position);
    }
    await journal.synced();
    const { ending, batches } = await scan(released.position);
    t.is(ending, 'clean');
    t.true(Buffer.concat(batches).equals(Buffer.concat(appended.slice(released.count))));
    t.true(writes.flat().every((number) => number % 4096 === 0));
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

async function threeFlushes() {
  const parts = setUp();
  const batches = ['one', 'two', 'three'].map((value) => batchOf([value]));
  for (const batch of batches) {
    parts.journal.append(author, batch, 0);
    await parts.journal.synced();
  }
  return { ...parts, batches };
}

test('any flipped bit before the last flush is damage, and in the last it drops only that flush', async (t) => {
  const { stored, scan, batches } = await threeFlushes();
  for (const flush of [0, 1, 2]) {
    for (let byte = 0; byte < 28 + 20 + batches[flush].length; byte++) {
      const position = HEADER_BYTES + flush * 4096 + byte;
      stored[position] ^= 0x10;
      const found = await scan(header.startPosition);
      stored[position] ^= 0x10;
      t.deepEqual(found.batches, batches.slice(0, flush));
      t.is(found.ending, flush < 2 ? 'damaged' : byte < 28 ? 'clean' : 'torn');
    }
  }
});

test('frames of an earlier run never pass', async (t) => {
  const { scan } = await threeFlushes();
  t.deepEqual(await scan(header.startPosition, header.salt + 1), { ending: 'clean', batches: [] });
});

test('all that arrives in one turn shares one write', async (t) => {
  const { journal, writes } = setUp();
  for (let i = 0; i < 100; i++) journal.append(author, batchOf(['x']), i);
  await journal.synced();
  t.is(writes.length, 1);
});
