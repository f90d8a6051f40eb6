// Removes from a reply what two Kafka brokers would not agree on either: times, wording and order.
import { batchAttributes, batchBaseOffset, batchEndOffset, BatchField } from '../../../src/protocol/batch.ts';
import { batchLeaderEpoch, batchMaxTimestamp, batchProducerId } from '../../../src/protocol/batch.ts';
import { computeBatchCrc, splitBatches } from '../../../src/protocol/batch.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { isNode, mapLeaves, show } from './tree.ts';

const STARTED_MS = Date.now();
/** The steps date their records well before the run, which tells those times from a broker's own. */
export const RECORD_TIME_MS = STARTED_MS - 3_600_000;
export const BROKER_TIME = 'a time during the run';

/** Lists whose order has a meaning. */
const ORDERED = ['records', 'contents', 'headers', 'synonyms'];

function describeBatch(batch: Buffer) {
  const contents = [];
  for (const cursor = new RecordCursor(batch); cursor.next();) {
    const { offset, timestamp, key, value, headers } = cursor;
    contents.push({ offset, timestamp, key, value, headers });
  }
  return {
    baseOffset: batchBaseOffset(batch),
    endOffset: batchEndOffset(batch),
    leaderEpoch: batchLeaderEpoch(batch),
    isIntact: computeBatchCrc(batch) === batch.readUInt32BE(BatchField.crc),
    attributes: batchAttributes(batch),
    maxTimestamp: batchMaxTimestamp(batch),
    producerId: batchProducerId(batch),
    producerEpoch: batch.readInt16BE(BatchField.producerEpoch),
    baseSequence: batch.readInt32BE(BatchField.baseSequence),
    contents,
  };
}

/** The batches that stand in place of a partition's bytes in a normalised Fetch reply. */
export function batchesOf({ records }: { records: unknown }) {
  return (records ?? []) as ReturnType<typeof describeBatch>[];
}

export function normalise<Reply>(reply: Reply): Reply {
  const opened = mapLeaves(reply, (leaf, field) =>
    field === 'records' && leaf ? Array.from(splitBatches(leaf as Buffer), describeBatch) : leaf,
  );
  return mapLeaves(opened, (leaf, field) => {
    if (/errorMessage$/i.test(field)) return undefined;
    const isNow = /time/i.test(field) && typeof leaf === 'number' && leaf >= STARTED_MS && leaf <= Date.now();
    return isNow ? BROKER_TIME : leaf;
  });
}

export function sorted(tree: unknown, field = ''): unknown {
  if (isNode(tree)) return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, sorted(value, key)]));
  if (!Array.isArray(tree)) return tree;
  const items = tree.map((item) => sorted(item));
  if (ORDERED.includes(field)) return items;
  const keyed = items.map((item) => ({ item, key: show(item) }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ item }) => item);
}
