// A real journal's frames, changed and given fitting checksums, through the scan and the replay of a start.
import assert from 'node:assert/strict';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { BatchField, batchSize, computeBatchCrc, splitBatches, updateBatchCrc } from '../../src/protocol/batch.ts';
import { crc32c } from '../../src/protocol/crc32c.ts';
import * as format from '../../src/storage/journal/format.ts';
import { JournalFile } from '../../src/storage/journal/journal-file.ts';
import { scanJournal } from '../../src/storage/journal/scan.ts';
import { replayJournal } from '../../src/storage/recovery.ts';
import { Topics } from '../../src/storage/topics.ts';
import type { Disk } from '../../src/system/disk.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { NOW_MS } from './batches.ts';
import { filesLike, fixtures } from './corpus.ts';
import { overwrite } from './mutate.ts';
import type { Run } from './run.ts';
import { fileOf } from './segments.ts';

const { ENTRY_HEADER_BYTES, FRAME_HEADER_BYTES, HEADER_BYTES } = format;
const HEADER_CRC_AT = 52;

function breakFrame({ dice }: Run, bytes: Buffer, frame: format.Frame, salt: number) {
  const entries = bytes.subarray(FRAME_HEADER_BYTES, frame.sizeBytes);
  if (dice.chance(0.25)) overwrite(dice, bytes.subarray(4, 24), 4);
  else overwrite(dice, entries);
  const [first] = splitBatches(entries.subarray(ENTRY_HEADER_BYTES));
  if (first && dice.chance(0.7)) updateBatchCrc(first);
  if (dice.chance(0.05)) return;
  bytes.writeUInt32BE(crc32c(bytes.subarray(FRAME_HEADER_BYTES, bytes.readUInt32BE(20)), salt), 24);
  bytes.writeUInt32BE(crc32c(bytes.subarray(4, FRAME_HEADER_BYTES), salt), 0);
}

async function fuzz(run: Run, count: number, journal: Buffer, catalog: Awaited<ReturnType<typeof openSqliteCatalog>>) {
  const state = await catalog.brokerState();
  const header = format.readHeader(journal);
  const ring = Buffer.alloc(header.capacityBytes);
  const parts = { catalog, topics: new Topics(catalog), clock: new FakeClock(NOW_MS) };
  const { frames } = await scanJournal(fileOf(journal), ring, header, state.journalPosition);
  const starts = frames.map(({ position }) => HEADER_BYTES + (position % ring.length));
  const used = journal.subarray(0, Math.max(...starts) + HEADER_BYTES);

  async function replay(ring: Buffer, found: format.Frame[]) {
    for (const { batches } of (await replayJournal({ ...parts, file: { ring } }, found)).cut(0).runs) {
      for (const batch of batches.map((at) => ring.subarray(at, at + batchSize(ring, at)))) {
        assert.equal(computeBatchCrc(batch), batch.readUInt32BE(BatchField.crc));
      }
    }
  }

  async function withBrokenHeader() {
    overwrite(run.dice, journal.subarray(8, HEADER_CRC_AT), 4);
    journal.writeUInt32BE(crc32c(journal.subarray(0, HEADER_CRC_AT)), HEADER_CRC_AT);
    const disk = { open: async () => fileOf(journal) } as Partial<Disk> as Disk;
    const file = new JournalFile(disk, 'journal', state.clusterId, ring.length);
    await run.attempt(journal.subarray(0, HEADER_CRC_AT), async () => {
      const { problem, frames: found } = await file.inspect(state);
      return !problem && replay(file.ring, found);
    });
  }

  async function withBrokenFrame(index: number) {
    const bytes = journal.subarray(starts[index]);
    breakFrame(run, bytes, frames[index], header.salt);
    await run.attempt(bytes.subarray(0, frames[index].sizeBytes), async () => {
      const scan = await scanJournal(fileOf(used), ring, header, state.journalPosition);
      return (scan.ending === 'clean' || scan.ending === 'torn') && replay(ring, scan.frames);
    });
  }

  for (let done = 0; done < count; done++) {
    const index = run.dice.chance(0.02) ? -1 : run.dice.below(frames.length);
    const at = starts[index] ?? 0;
    const saved = Buffer.from(journal.subarray(at, at + HEADER_BYTES));
    await (index < 0 ? withBrokenHeader() : withBrokenFrame(index));
    saved.copy(journal, at);
  }
}

export async function fuzzJournals(run: Run, count: number): Promise<void> {
  const files = run.dice.oneOf(fixtures);
  const folder = await mkdtemp(join(tmpdir(), 'varve-fuzz-'));
  const catalogFiles = filesLike(/^data\/catalog/, files);
  for (const { name, bytes } of catalogFiles) await writeFile(join(folder, basename(name)), bytes);
  const catalog = await openSqliteCatalog(join(folder, basename(catalogFiles[0].name)));
  try {
    await fuzz(run, count, filesLike(/journal$/, files)[0].bytes, catalog);
  } finally {
    await catalog.close();
    await rm(folder, { recursive: true });
  }
}
