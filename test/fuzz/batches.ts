// Record batches in every codec, changed before and after compression, with their lengths and checksums repaired.
import assert from 'node:assert/strict';
import * as batch from '../../src/protocol/batch.ts';
import { buildBatch, withRecords, type BatchOptions } from '../../src/protocol/build-batch.ts';
import { RecordCursor } from '../../src/protocol/record-cursor.ts';
import { checkBatch, soleBatch } from '../../src/storage/check-batch.ts';
import { topicSettings } from '../../src/storage/topic-config.ts';
import type { Dice } from '../simulation/world/dice.ts';
import { mutated, overwrite } from './mutate.ts';
import { ensure, insist, type Run } from './run.ts';

const { BATCH_HEADER_BYTES, BATCH_PREFIX_BYTES, BatchField, Compression } = batch;
export const NOW_MS = Date.UTC(2026, 0, 1);
const CODECS = Object.values(Compression);
const SETTINGS = [
  {},
  { 'cleanup.policy': 'compact' },
  { 'message.timestamp.type': 'LogAppendTime' },
  { 'compression.type': 'uncompressed' },
  { 'compression.type': 'lz4', 'max.decompressed.message.bytes': '100' },
].map((configs) => topicSettings(configs));

export function validBatch(dice: Dice, options: BatchOptions = {}): Buffer {
  // Repeats give the codecs matches to encode.
  const field = () => (dice.chance(0.1) ? null : Buffer.alloc(dice.below(dice.oneOf([8, 300])), dice.bytes(3)));
  const records = Array.from({ length: 1 + dice.below(4) }, () => ({
    ...{ key: field(), value: field(), timestamp: NOW_MS - dice.below(1000) },
    headers: Array.from({ length: dice.below(3) }, () => ({ key: 'header', value: field() })),
  }));
  return buildBatch(records, { compression: dice.oneOf(CODECS), ...options });
}

function change(dice: Dice, valid: Buffer): Buffer {
  const [header, body] = [valid.subarray(0, BATCH_HEADER_BYTES), valid.subarray(BATCH_HEADER_BYTES)];
  const kind = dice.below(3);
  if (kind === 0) {
    const copy = Buffer.from(valid);
    overwrite(dice, copy.subarray(BatchField.attributes, BATCH_HEADER_BYTES), dice.oneOf([1, 2]));
    return copy;
  }
  const isPlain = (batch.batchAttributes(valid) & batch.Attribute.compression) === Compression.none;
  if (isPlain && kind === 1) return withRecords(valid, mutated(dice, body), dice.oneOf(CODECS));
  if (kind === 1) return withRecords(valid, mutated(dice, new RecordCursor(valid).bytes), dice.oneOf(CODECS));
  return Buffer.concat([header, mutated(dice, body)]);
}

export function brokenBatch(dice: Dice, valid: Buffer): Buffer {
  if (dice.chance(0.05)) return mutated(dice, valid);
  const changed = change(dice, valid);
  changed.writeInt32BE(changed.length - BATCH_PREFIX_BYTES, BatchField.length);
  batch.updateBatchCrc(changed);
  return changed;
}

/** What a consumer relies on. */
export function checkStored(stored: Buffer): void {
  assert.equal(batch.batchSize(stored), stored.length);
  assert.equal(batch.computeBatchCrc(stored), stored.readUInt32BE(BatchField.crc));
  let [count, nextOffset] = [0, batch.batchBaseOffset(stored)];
  for (const record = new RecordCursor(stored); record.next(); count++) {
    ensure(record.offset >= nextOffset && record.offset < batch.batchEndOffset(stored));
    nextOffset = record.offset + 1;
    assert.equal(record.key?.length ?? -1, Math.max(record.keySize, -1));
    ensure(record.headers.every(({ key }) => typeof key === 'string'));
  }
  assert.equal(count, stored.readInt32BE(BatchField.recordCount));
}

export async function fuzzBatches(run: Run, count: number): Promise<void> {
  const { dice } = run;
  const corpus = Array.from({ length: 200 }, () => validBatch(dice));
  for (let done = 0; done < count; done++) {
    const input = brokenBatch(dice, dice.oneOf(corpus));
    await run.attempt(input, () => {
      const stored = checkBatch(soleBatch(Buffer.from(input)), dice.oneOf(SETTINGS), NOW_MS);
      return insist(() => checkStored(stored));
    });
  }
}
