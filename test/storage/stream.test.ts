import test from 'ava';
import { Stream } from '../../src/storage/read/stream.ts';

const MiB = 1024 * 1024;
const [EXTENTS, BLOCKS] = [20, 4];

/** Archived extents of four blocks. Each block is 1 MiB and holds one offset. The window is 8 MiB. */
function startStream() {
  const extents = Array.from({ length: EXTENTS }, (_, index) => ({
    baseOffset: index * BLOCKS,
    endOffset: (index + 1) * BLOCKS,
    sizeBytes: BLOCKS * MiB,
    local: false,
  }));
  const seen = { indexes: [], blocks: [], isStalled: false };
  const catalog = { extentsFrom: async (_id, { offset }) => extents.filter(({ endOffset }) => endOffset > offset) };
  const tiers = {
    aheadBytes: () => 8 * MiB,
    expect: ({ baseOffset }) => seen.blocks.push(baseOffset),
    async piecesOf(extent) {
      seen.indexes.push(extent.baseOffset);
      if (seen.isStalled) await new Promise(() => {});
      const offsets = Array.from({ length: BLOCKS }, (_, index) => extent.baseOffset + index);
      return offsets.map((baseOffset) => ({ extent, baseOffset, endOffset: baseOffset + 1, sizeBytes: MiB }));
    },
  };
  const stream = new Stream({ tailOffset: EXTENTS * BLOCKS } as never, 0, catalog as never, tiers as never);
  async function read(offset) {
    await stream.piecesFrom(offset, MiB);
    void stream.readAhead(offset + 1, 1);
    await new Promise(setImmediate);
  }
  return { seen, read };
}

test('a single look reads one index, and nothing ahead', async (t) => {
  const { seen, read } = startStream();
  await read(0);
  t.deepEqual([seen.indexes, seen.blocks], [[0], []]);
});

test('a window is topped up without waiting for an index', async (t) => {
  const { seen, read } = startStream();
  await read(0);
  await read(3);
  t.deepEqual(seen.blocks.splice(0), [4, 5, 6, 7, 8, 9, 10, 11]);
  seen.isStalled = true;
  await read(9);
  t.deepEqual(seen.blocks, [12, 13, 14, 15, 16, 17]);
});
