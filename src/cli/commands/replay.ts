import { committedBatches, damage } from '../../client/committed-batches.ts';
import { RangeReader, type Piece } from '../../client/range-reader.ts';
import { findRanges, type Range } from '../../client/ranges.ts';
import { TopicClient } from '../../client/topic-client.ts';
import { parseValue } from '../../options.ts';
import { declarations } from '../../options/declarations.ts';
import { address, duration, integer } from '../../options/values.ts';
import { batchBaseOffset } from '../../protocol/batch.ts';
import { refusal } from '../../protocol/errors.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { formatAddress } from '../../system/address.ts';
import type { ClientFlags } from '../flags.ts';
import { connectionSettings, explainFailure } from '../kafka-client.ts';
import { formatCount, formatSize, print } from '../output.ts';
import { parseStart } from '../parse-start.ts';

export interface ReplayFlags extends ClientFlags {
  from: string;
  timeout: string;
  partition?: string;
}

const NEWLINE = 0x0a;
const WRITE_BYTES = 256 * 1024;

interface Totals {
  records: number;
  valueBytes: number;
}

/** Packs a batch's values into lines in the batch's own memory. There is room: a record is longer than its line. */
function toLines(batch: Buffer, { partition, start, end }: Range, totals: Totals): Buffer {
  const baseOffset = batchBaseOffset(batch);
  try {
    const cursor = new RecordCursor(batch);
    const { bytes } = cursor;
    let at = 0;
    while (cursor.next()) {
      const offset = baseOffset + cursor.offsetDelta;
      if (offset < start || offset >= end) continue;
      const size = Math.max(cursor.valueSize, 0);
      bytes.copyWithin(at, cursor.valueStart, cursor.valueStart + size);
      bytes[at + size] = NEWLINE;
      at += size + 1;
      totals.records++;
      totals.valueBytes += size;
    }
    return bytes.subarray(0, at);
  } catch (error) {
    throw damage(partition, baseOffset, refusal(error).message);
  }
}

/** What comes before a damaged batch is printed, and nothing after it. */
async function printPiece({ range, fetched }: Piece, totals: Totals): Promise<void> {
  const held: Buffer[] = [];
  let heldBytes = 0;
  const flush = (): Promise<void> => print(held.length === 1 ? held.pop()! : Buffer.concat(held.splice(0)));
  try {
    for (const batch of committedBatches(fetched)) {
      held.push(toLines(batch, range, totals));
      if ((heldBytes += held.at(-1)!.length) < WRITE_BYTES) continue;
      heldBytes = 0;
      await flush();
    }
  } finally {
    if (held.length > 0) await flush();
  }
}

export async function replay(topic: string, flags: ReplayFlags): Promise<void> {
  const from = parseStart(flags.from);
  const partition = flags.partition === undefined ? undefined : parseValue(integer(0), flags.partition, '--partition');
  const timeoutMs = parseValue(duration('1s', '24d'), flags.timeout, '--timeout');
  const { host, port = Number(declarations.port.default) } = parseValue(address, flags.broker, '--broker');
  const [broker, settings] = [formatAddress(host, port), await connectionSettings(flags)];

  const started = performance.now();
  const totals = { records: 0, valueBytes: 0 };
  const client = new TopicClient(broker, topic, timeoutMs, settings);
  try {
    const ranges = await findRanges(client, from, partition);
    for await (const piece of new RangeReader(client, ranges).pieces()) await printPiece(piece, totals);
    const amount = `${formatCount(totals.records, 'record')} (${formatSize(totals.valueBytes)})`;
    const seconds = ((performance.now() - started) / 1000).toFixed(2);
    process.stderr.write(
      `Replayed ${amount} from ${formatCount(ranges.length, 'partition')} of ${topic} in ${seconds} s.\n`,
    );
  } catch (error) {
    throw await explainFailure(error, broker, settings);
  } finally {
    client.close();
  }
}
