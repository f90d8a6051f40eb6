// Checks an extent to the last batch, and says which of its offsets cannot be read.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Extent } from '../../catalog/rows.ts';
import { BATCH_MAGIC, batchBaseOffset, batchEndOffset, BatchField } from '../../protocol/batch.ts';
import { computeBatchCrc, splitBatches } from '../../protocol/batch.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import { decodeBlock, decodeIndex, type Block } from './format.ts';
import type { SegmentBytes } from './segment-bytes.ts';

/** After this much checking, clients get a turn. */
const BYTES_PER_TURN = 256 * 1024;
let bytesThisTurn = 0;

export interface Damage {
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
  problem: string;
}

/** Compaction leaves gaps between batches, but none at the end of a block. */
function checkedBatches(bytes: Buffer, block: Block, endOffset: number): Buffer[] {
  const fail = (what: string): never => {
    throw new VarveError('damaged', `The block at byte ${block.position} ${what}.`);
  };
  const batches = [...splitBatches(bytes)];
  let [nextOffset, sizeBytes] = [block.baseOffset, 0];
  for (const batch of batches) {
    const offset = batchBaseOffset(batch);
    if (batch[BatchField.magic] !== BATCH_MAGIC || batch.readUInt32BE(BatchField.crc) !== computeBatchCrc(batch)) {
      fail(`has a batch at offset ${offset} that fails its checksum`);
    }
    if (offset < nextOffset) fail(`has offset ${offset} where ${nextOffset} is next`);
    nextOffset = batchEndOffset(batch);
    sizeBytes += batch.length;
  }
  if (sizeBytes !== bytes.length) fail('ends within a batch');
  if (nextOffset !== endOffset) fail(`ends before offset ${nextOffset}, and not before ${endOffset}`);
  return batches;
}

/** `onBatches` gets those of each sound block, in order. Damaged blocks that touch are reported as one. */
export async function inspectExtent(
  bytes: Pick<SegmentBytes, 'next' | 'peek'>,
  extent: Extent,
  onBatches?: (batches: Buffer[]) => void,
): Promise<Damage[]> {
  const damages: Damage[] = [];
  function note(error: unknown, baseOffset: number, endOffset: number): void {
    if (!isFailure(error, 'damaged')) throw error;
    const last = damages.at(-1);
    if (last?.endOffset === baseOffset) last.endOffset = endOffset;
    else damages.push({ baseOffset, endOffset, problem: error.message });
  }

  let blocks: Block[] = [];
  try {
    const { indexPosition, indexBytes } = extent;
    blocks = indexBytes > 0 ? decodeIndex(await bytes.peek(indexPosition, indexBytes), extent) : [extent];
  } catch (error) {
    note(error, extent.baseOffset, extent.endOffset);
  }
  for (const [index, block] of blocks.entries()) {
    const endOffset = blocks[index + 1]?.baseOffset ?? extent.endOffset;
    try {
      const stored = await bytes.next(block.position, block.sizeBytes);
      const batches = checkedBatches(decodeBlock(stored, extent, block), block, endOffset);
      onBatches?.(batches);
    } catch (error) {
      note(error, block.baseOffset, endOffset);
    }
    if ((bytesThisTurn += block.sizeBytes) < BYTES_PER_TURN) continue;
    bytesThisTurn = 0;
    await nextTurn();
  }
  return damages;
}
