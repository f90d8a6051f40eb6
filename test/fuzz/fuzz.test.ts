import { gzipSync } from 'node:zlib';
import test from 'ava';
import type { Extent } from '../../src/catalog/rows.ts';
import { readManifest } from '../../src/offload/restore/read-manifest.ts';
import { applyManifest } from '../../src/offload/restore/restore.ts';
import { crc32c } from '../../src/protocol/crc32c.ts';
import { ZERO_UUID } from '../../src/protocol/uuid.ts';
import * as journal from '../../src/storage/journal/format.ts';
import { checksumSeed, decodeIndex } from '../../src/storage/segment/format.ts';
import { isFailure } from '../../src/system/errors.ts';
import { batchOf } from '../support/records.ts';
import { memoryCatalog } from './corpus.ts';
import { runTarget } from './targets.ts';

const SEED = Number(process.env.VARVE_TEST_SEED ?? 1);
const INPUTS = { requests: 1200, batches: 5000, segments: 2000, journals: 500, manifests: 200 };

for (const [name, count] of Object.entries(INPUTS)) {
  // One at a time, since memory and CPU time are measured for the whole process.
  test.serial(`changed ${name} are taken or refused, and nothing bad is stored`, async (t) => {
    const { findings, counts } = await runTarget(name, SEED, count);
    t.deepEqual([...findings.values()], []);
    t.is(counts.inputs, count);
    t.true(counts.accepted > count / 10 && counts.accepted < count);
  });
}

// What the fuzzer has found. Each passes its checksum.

test('an index without blocks, or with part of one, is damaged', (t) => {
  const extent = { topicId: ZERO_UUID, partition: 0, baseOffset: 0 } as Extent;
  for (const sizeBytes of [0, 30]) {
    const index = Buffer.alloc(sizeBytes + 4);
    index.writeUInt32BE(crc32c(index.subarray(0, sizeBytes), checksumSeed(extent, 0)), sizeBytes);
    t.true(
      isFailure(
        t.throws(() => decodeIndex(index, extent)),
        'damaged',
      ),
    );
  }
});

test('a journal frame is whole only if sound batches fill it', (t) => {
  function isWhole(edit: (batch: Buffer) => unknown) {
    const batch = batchOf(['a']);
    edit(batch);
    const bytes = Buffer.concat([Buffer.alloc(journal.FRAME_HEADER_BYTES), journal.entryHeader(ZERO_UUID, 0), batch]);
    const frame = { position: 0, previousEnd: 0, sizeBytes: bytes.length };
    bytes.writeUInt32BE(crc32c(bytes.subarray(journal.FRAME_HEADER_BYTES), 7), 24);
    return journal.entriesAreWhole(bytes, frame, 7);
  }
  t.true(isWhole(() => {}));
  t.false(isWhole((batch) => batch[65]++));
  for (const length of [-32, 0, 2 ** 30]) t.false(isWhole((batch) => batch.writeInt32BE(length, 8)));
});

test("a journal's header cannot ask for a ring of any size", (t) => {
  for (const capacityBytes of [-4096, 0, 4097, 2 ** 32]) {
    const block = Buffer.alloc(journal.HEADER_BYTES);
    journal.writeHeader(block, {
      version: 1,
      salt: 0,
      startPosition: 0,
      capacityBytes,
      closed: false,
      clusterId: ZERO_UUID,
    });
    t.is(journal.readHeader(block), undefined);
  }
});

test('a manifest with a value that no broker can use is damaged', async (t) => {
  const { catalog } = await memoryCatalog();
  t.teardown(() => catalog.close());
  const topic = { id: ZERO_UUID, name: 't', partitionCount: 1, configs: {} };
  const empty = { segments: [], extents: [], cleanings: [] };
  async function apply(change: object) {
    const content = { version: 2, clusterId: ZERO_UUID, sequence: 1, parent: null, changes: [change] };
    const bytes = gzipSync(JSON.stringify(content));
    const object = { key: 'm', sizeBytes: bytes.length, number: 1, claim: 0 };
    await applyManifest(catalog, await readManifest({ get: async () => bytes }, object as never));
  }
  for (const change of [
    ...[{ id: '*' }, { partitionCount: 2 ** 62 }, { configs: 7 }].map((bad) => ({
      type: 'topic',
      topic: { ...topic, ...bad },
    })),
    { type: 'leader-epoch', leaderEpoch: 'text' },
    { type: 'rewrite', ...empty, cleanings: [{ topicId: ZERO_UUID, partition: 0, passes: [null] }] },
    { type: 'rewrite', ...empty, segments: [{ id: 1, sizeBytes: 0.5, pinned: false, writtenAtMs: 0 }] },
    { type: 'rows', table: 'configs', columns: ['kind', 'name', 'body'], rows: [['group', 'g', 'no JSON']] },
  ]) {
    t.true(isFailure(await t.throwsAsync(apply(change)), 'damaged'));
  }
  await t.notThrowsAsync(apply({ type: 'topic', topic }));
});
