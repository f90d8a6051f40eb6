import { follow } from '../../client/follow.ts';
import { TimeMerge } from '../../client/merge/time-merge.ts';
import { Producer } from '../../client/produce/producer.ts';
import { openTarget } from '../../client/produce/target.ts';
import { RangeCursor, type RecordSink } from '../../client/range-cursor.ts';
import { RangeReader } from '../../client/range-reader.ts';
import { findRanges, offsetOf, timeOf, type End, type Start } from '../../client/ranges.ts';
import type { TopicClient } from '../../client/topic-client.ts';
import { parseValue } from '../../options.ts';
import { oneOf } from '../../options/values.ts';
import type { Compression } from '../../protocol/batch.ts';
import { shellWord } from '../../system/format.ts';
import { untilStopped } from '../interruption.ts';
import { formatCount, formatSize, note } from '../output.ts';
import { refuse } from '../refuse.ts';
import { Copier } from '../streams/copier.ts';
import { parseEnd, parseStart } from '../streams/positions.ts';
import { Printer } from '../streams/printer.ts';
import { compressionOf, partitionOf, secondsSince, withClients, type StreamFlags } from '../streams/session.ts';
import { Tally } from '../streams/tally.ts';
import { finishWriting, remarksOn } from '../streams/write-report.ts';

export interface ReplayFlags extends StreamFlags {
  from: string;
  to?: string;
  order: string;
  follow?: boolean;
  into?: string;
}

interface Plan {
  from: Start;
  to: End | undefined;
  partition: number | undefined;
  isByTime: boolean;
  follows: boolean;
}

interface Source {
  client: TopicClient;
  cursors: RangeCursor[];
  plan: Plan;
}

function planOf(topic: string, flags: ReplayFlags): Plan {
  const nowMs = Date.now();
  const [from, to] = [parseStart(flags.from, nowMs), parseEnd(flags.to, nowMs)];
  if ([timeOf, offsetOf].some((part) => (part(to) ?? Infinity) < (part(from) ?? 0))) {
    refuse(`--to ${flags.to} lies before --from ${flags.from}. Swap them.`);
  }
  if (flags.compression && flags.into === undefined)
    refuse('--compression is for --into. Every codec is read without it.');
  if (flags.into === topic) {
    const pipe = `varve replay ${shellWord(topic)} --json | varve produce ${shellWord(topic)} --json`;
    refuse(`--into names the topic that is read, which would repeat its records. If you mean that, run "${pipe}".`);
  }
  const isByTime = parseValue(oneOf(['partition', 'time']), flags.order, '--order') === 'time';
  return { from, to, partition: partitionOf(flags), isByTime, follows: flags.follow ?? false };
}

async function readInTurn(client: TopicClient, cursors: RangeCursor[], sink: RecordSink): Promise<void> {
  const byRange = new Map(cursors.map((cursor) => [cursor.range, cursor]));
  for await (const piece of new RangeReader(client, [...byRange.keys()]).pieces()) {
    await byRange.get(piece.range)!.pour(piece, sink);
  }
}

/** With `--follow`, a stop is the usual end. Otherwise it is a failure. */
async function read({ client, cursors, plan }: Source, tally: Tally, stopped?: AbortSignal): Promise<void> {
  const sink: RecordSink = {
    add: (cursor) => tally.add(cursor),
    drain: () => tally.drain().then(() => stopped?.throwIfAborted()),
  };
  try {
    if (plan.isByTime && cursors.length > 1) await new TimeMerge(client, cursors).pour(sink);
    else await readInTurn(client, cursors, sink);
    if (!plan.follows) return;
    await sink.drain();
    await follow(client, cursors, sink, { isWholeTopic: plan.partition === undefined });
  } catch (error) {
    if (!plan.follows || error !== stopped?.reason) throw error;
  } finally {
    // What came before a failure is passed on too.
    await tally.drain().finally(() => tally.close());
  }
}

async function print(source: Source, isJson: boolean): Promise<Tally> {
  // A bar would get between the records on a terminal.
  const tally = new Tally(new Printer(isJson), source.cursors, process.stderr.isTTY && !process.stdout.isTTY);
  await (source.plan.follows ? untilStopped((stopped) => read(source, tally, stopped)) : read(source, tally));
  return tally;
}

async function copy(source: Source, writer: TopicClient, compression: Compression): Promise<Tally> {
  const { topic, partitions } = source.client;
  const producer = new Producer(writer, await openTarget(writer, partitions.length), compression);
  const copier = new Copier(producer, partitions.length);
  if (!copier.keepsPartitions) {
    const [theirs, ours] = [producer.target.partitionCount, partitions.length].map((n) => formatCount(n, 'partition'));
    note(`${writer.topic} has ${theirs} and ${topic} has ${ours}, so records are placed by key.`);
  }
  const tally = new Tally(copier, source.cursors, process.stderr.isTTY);
  await untilStopped((stopped) =>
    finishWriting(producer, read(source, tally, stopped), {
      unit: 'record',
      next: () => copier.count + 1,
      resume: () => 'Running it again would repeat those, so name a new topic for that.',
    }),
  ).finally(() => remarksOn(producer, writer.topic, true).forEach(note));
  return tally;
}

export async function replay(topic: string, flags: ReplayFlags): Promise<void> {
  const [plan, compression, { into }] = [planOf(topic, flags), compressionOf(flags), flags];
  await withClients(flags, async (connect) => {
    const startMs = performance.now();
    const client = connect(topic);
    const ranges = await findRanges(client, plan.from, plan);
    const lastEnd = ranges.reduce((most, { end }) => Math.max(most, end), 0);
    if ((offsetOf(plan.to) ?? 0) > lastEnd) {
      note(
        `--to ${flags.to} is an offset past the end, which is ${lastEnd}. A time is written as 2026-05-01T12:00:00Z.`,
      );
    }
    const source = { client, plan, cursors: ranges.map((range) => new RangeCursor(range)) };
    const tally = await (into === undefined
      ? print(source, flags.json ?? false)
      : copy(source, connect(into), compression));
    const amount = `${formatCount(tally.records, 'record')} (${formatSize(tally.valueBytes)})`;
    const route = `${formatCount(ranges.length, 'partition')} of ${topic}${into === undefined ? '' : ` into ${into}`}`;
    note(`Replayed ${amount} from ${route} in ${secondsSince(startMs)}.`);
  });
}
