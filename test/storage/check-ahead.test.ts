import { randomBytes } from 'node:crypto';
import test from 'ava';
import { pino } from 'pino';
import { Compression } from '../../src/protocol/batch.ts';
import { BATCHES_BEFORE_THREAD, CheckAhead, spawnCheckThread } from '../../src/storage/check-ahead.ts';
import type { StartCheckThread } from '../../src/storage/check-ahead.ts';
import { BOARD_BATCH_BYTES, MAX_OFFERS, type CheckBoard } from '../../src/storage/check-board.ts';
import { topicSettings } from '../../src/storage/topic-config.ts';
import { batchOf, until } from '../support/records.ts';

const NOW = 1_700_000_000_000;
const SETTINGS = topicSettings({});
const CODECS = [Compression.gzip, Compression.snappy, Compression.lz4, Compression.zstd];
const IDLE_THREAD = { run: () => new Promise<void>(() => {}), close: async () => {} };

const packed = (sizeBytes = 3000, compression: Compression = Compression.lz4) =>
  batchOf([randomBytes(sizeBytes).toString('base64')], { compression }, NOW - 5);

/** One whose thread has just started. */
function started(startThread: StartCheckThread = () => IDLE_THREAD) {
  let board: CheckBoard;
  const ahead = new CheckAhead(pino({ level: 'silent' }), (given) => startThread((board = given)));
  const offer = (batch = packed(), settings = SETTINGS) => ahead.offer(batch, settings, NOW);
  const batch = packed();
  const declined = Array.from({ length: BATCHES_BEFORE_THREAD }, () => offer(batch) ?? board);
  offer().release();
  return { ahead, board, offer, declined };
}

test('the thread starts only after many batches, and gets only those that repay it', (t) => {
  const { offer, declined } = started();
  t.deepEqual(declined.filter(Boolean), []);
  t.is(offer(packed(100)), undefined);
  t.is(offer(packed(3000, Compression.none)), undefined);
  t.is(offer(packed(), topicSettings({ 'compression.type': 'gzip' })), undefined);
  t.truthy(offer(packed(), topicSettings({ 'compression.type': 'lz4' })));
});

test('a real thread passes good batches of each codec, outlives bad ones, and ends at a stop', async (t) => {
  const { ahead, offer } = started(spawnCheckThread);
  for (const codec of CODECS) {
    const good = packed(3000, codec);
    await until(async () => {
      const offers = [offer(good), offer(Buffer.from(good).fill(0xff, 61))];
      await new Promise((resolve) => setTimeout(resolve, 5));
      const [highest, ofBad] = offers.map((each) => each.withdraw(SETTINGS));
      offers.forEach((each) => each.release());
      t.is(ofBad, undefined);
      return highest === NOW - 5;
    });
  }
  const pending = [offer(), offer()];
  await ahead.stop();
  t.is(offer(), undefined);
  t.true(pending.every((each) => [undefined, NOW - 5].includes(each.withdraw(SETTINGS))));
});

test('the thread takes the newest offer, and none that is withdrawn', (t) => {
  const { board, offer } = started();
  const [first, second] = [offer(), offer()];
  t.true(board.checkNewest());
  t.deepEqual([first.withdraw(SETTINGS), second.withdraw(SETTINGS)], [undefined, NOW - 5]);
  t.false(board.checkNewest());
});

test('a verdict holds neither under other settings nor for the next batch in its slot', (t) => {
  const { board, offer } = started();
  const first = offer();
  board.checkNewest();
  t.is(first.withdraw(topicSettings({ 'cleanup.policy': 'compact' })), undefined);
  first.release();
  const second = offer();
  t.is(second.slot, first.slot);
  t.is(second.withdraw(SETTINGS), undefined);
});

test('offers are bounded in number and in bytes, and none overwrites another', (t) => {
  for (const batch of [packed(), packed(700_000)]) {
    const { offer } = started();
    const held = [];
    for (let mark = 0; mark < 3 * MAX_OFFERS; mark++) {
      batch.writeInt32BE(mark);
      batch.writeInt32BE(mark, batch.length - 4);
      const next = offer(batch);
      if (next) held.push({ next, mark });
      else {
        t.true(held.length === MAX_OFFERS || (held.length + 2) * batch.length > BOARD_BATCH_BYTES);
        const { next: oldest, mark } = held.shift();
        t.deepEqual([oldest.records.readInt32BE(), oldest.records.readInt32BE(batch.length - 4)], [mark, mark]);
        oldest.release();
      }
    }
  }
});

test('memory that the thread still reads is not used again', (t) => {
  const { board, offer } = started();
  const first = offer();
  board.isTaken = (slot) => slot === first.slot;
  first.release();
  t.like(offer(), { slot: first.slot + 1, position: first.records.length });
});
