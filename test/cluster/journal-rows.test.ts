import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import { JournalRows } from '../../src/cluster/journal-rows.ts';
import { ENTRY_HEADER_BYTES } from '../../src/storage/journal/format.ts';
import { Journal } from '../../src/storage/journal/journal.ts';
import { Signal } from '../../src/system/signal.ts';
import { FakeClock } from '../support/fake-clock.ts';

const LARGE = 80_000;
const AUTHOR = { entryHeader: Buffer.alloc(ENTRY_HEADER_BYTES), onDurable() {} };

/** A journal whose seals end when the test says so. */
function setUp() {
  const clock = new FakeClock();
  const sealed = new Signal();
  const seen = { rows: 0, acknowledged: 0 };
  const lane = { flushFrame: async () => ++seen.rows > 0 };
  const rows = new JournalRows({ lane, clock, largeFlushBytes: LARGE }, 1, 3000);
  const journal = new Journal(rows, Buffer.alloc(256 * 4096), { salt: 1, startPosition: 0 });
  const appender = {
    ...{ cutBytes: Infinity, sealedPosition: 0, tail: { open: { startPosition: 0 } } },
    async sealThrough(position) {
      while (appender.sealedPosition < position) await sealed.wait(clock, Infinity);
    },
  };
  rows.attach(journal, appender);
  async function pass(ms = 0) {
    clock.advance(ms);
    await nextTurn().then(nextTurn);
  }
  return {
    ...{ seen, pass },
    append(sizeBytes: number) {
      journal.append(AUTHOR, Buffer.alloc(sizeBytes), 0);
      void journal.synced().then(() => seen.acknowledged++);
      return pass();
    },
    seal(position = journal.cut()) {
      appender.sealedPosition = position;
      sealed.notify();
      return pass();
    },
  };
}

test('a large flush waits for an archive that is slow, for as long as seals go through', async (t) => {
  const { seen, append, seal, pass } = setUp();
  await append(LARGE);
  for (const position of [1, 2, 3]) await seal(position).then(() => pass(2000));
  t.deepEqual(seen, { rows: 0, acknowledged: 0 });
  await pass(2000);
  t.deepEqual(seen, { rows: 1, acknowledged: 1 });
});

test('after a large flush, the start of the next waits for the rest and shares its seal', async (t) => {
  const { seen, append, seal, pass } = setUp();
  await append(LARGE).then(() => seal());
  await append(LARGE / 2);
  for (let part = 0; part < 2; part++) await append(LARGE / 2).then(() => pass(2));
  await pass(2);
  t.deepEqual(seen, { rows: 0, acknowledged: 1 });
  await seal();
  t.deepEqual(seen, { rows: 0, acknowledged: 4 });
});

test('when nothing follows, it becomes a row, and the next does not wait', async (t) => {
  const { seen, append, seal, pass } = setUp();
  await append(LARGE).then(() => seal());
  await append(LARGE / 2).then(() => pass(2));
  await append(LARGE / 2);
  t.deepEqual(seen, { rows: 2, acknowledged: 3 });
});

test('a small flush after a large one does not wait', async (t) => {
  const { seen, append, seal } = setUp();
  await append(LARGE).then(() => seal());
  await append(100);
  t.deepEqual(seen, { rows: 1, acknowledged: 2 });
});
