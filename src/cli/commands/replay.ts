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
import { shellWord } from '../../system/format.ts';
import { formatCount, formatSize, note } from '../output.ts';
import { Copier } from '../streams/copier.ts';
import { parseEnd, parseStart } from '../streams/positions.ts';
import { Printer } from '../streams/printer.ts';
import { compressionOf, partitionOf, refuse, secondsSince, untilStopped, withClients } from '../streams/session.ts';
import type { StreamFlags } from '../streams/session.ts';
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
async function read(
  client: TopicClient,
  cursors: RangeCursor[],
  plan: Plan,
  tally: Tally,
  stopped: AbortSignal,
): Promise<void> {
  const sink: RecordSink = {
    add: (cursor) => tally.add(cursor),
    drain: () => tally.drain().then(() => stopped.throwIfAborted()),
  };
  try {
    if (plan.isByTime && cursors.length > 1) await new TimeMerge(client, cursors).pour(sink);
    else await readInTurn(client, cursors, sink);
    if (!plan.follows) return;
    await sink.drain();
    await follow(client, cursors, sink, { isWholeTopic: plan.partition === undefined });
  } catch (error) {
    if (!plan.follows || error !== stopped.reason) throw error;
  } finally {
    // What came before a failure is passed on too.
    await tally.drain().finally(() => tally.close());
  }
}

export async function replay(topic: string, flags: ReplayFlags): Promise<void> {
  const plan = planOf(topic, flags);
  const compression = compressionOf(flags);
  const { into } = flags;
  await withClients(flags, async (connect) => {
    const startMs = performance.now();
    const client = connect(topic);
    const ranges = await findRanges(client, plan.from, plan);
    const cursors = ranges.map((range) => new RangeCursor(range));
    const lastEnd = ranges.reduce((most, { end }) => Math.max(most, end), 0);
    const sourceCount = client.partitions.length;
    let tally: Tally;
    if (into === undefined) {
      // A bar would get between the records on a terminal.
      tally = new Tally(new Printer(flags.json ?? false), cursors, process.stderr.isTTY && !process.stdout.isTTY);
      const print = (stopped: AbortSignal): Promise<void> => read(client, cursors, plan, tally, stopped);
      await (plan.follows ? untilStopped(print) : print(new AbortController().signal));
    } else {
      const writer = connect(into);
      const producer = new Producer(writer, await openTarget(writer, sourceCount), compression);
      const copier = new Copier(producer, sourceCount);
      tally = new Tally(copier, cursors, process.stderr.isTTY);
      if (!copier.keepsPartitions) {
        const counts = `${formatCount(producer.target.partitionCount, 'partition')} and ${topic} has ${sourceCount.toLocaleString('en-US')}`;
        note(`${into} has ${counts}, so records are placed by key.`);
      }
      await untilStopped((stopped) =>
        finishWriting(producer, read(client, cursors, plan, tally, stopped), {
          unit: 'record',
          next: () => copier.count + 1,
          resume: () => `Running it again would repeat those, so delete ${into} first or name another topic.`,
        }),
      ).finally(() => remarksOn(producer, into, true).forEach(note));
    }
    if ((offsetOf(plan.to) ?? 0) > lastEnd) {
      note(
        `--to ${flags.to} is an offset past the end, which is ${lastEnd}. A time is written as 2026-05-01T12:00:00Z.`,
      );
    }
    const amount = `${formatCount(tally.records, 'record')} (${formatSize(tally.valueBytes)})`;
    const route = `${formatCount(ranges.length, 'partition')} of ${topic}${into === undefined ? '' : ` into ${into}`}`;
    note(`Replayed ${amount} from ${route} in ${secondsSince(startMs)}.`);
  });
}
