import { Producer } from '../../client/produce/producer.ts';
import { openTarget } from '../../client/produce/target.ts';
import { checkPartition } from '../../client/ranges.ts';
import { parseValue } from '../../options.ts';
import { integer } from '../../options/values.ts';
import { untilStopped } from '../interruption.ts';
import { formatCount, formatSize, note } from '../output.ts';
import { Progress } from '../progress.ts';
import { Feeder } from '../streams/feeder.ts';
import { openInput } from '../streams/input.ts';
import { lineFormat, type FormatFlags } from '../streams/line-formats.ts';
import { compressionOf, partitionOf, secondsSince, withClients, type StreamFlags } from '../streams/session.ts';
import { finishWriting, remarksOn } from '../streams/write-report.ts';

export interface ProduceFlags extends StreamFlags, FormatFlags {
  repartition?: boolean;
  fromLine: string;
}

export async function produce(topic: string, path: string | undefined, flags: ProduceFlags): Promise<void> {
  const compression = compressionOf(flags);
  const reading = {
    format: lineFormat(flags),
    isRaw: flags.raw ?? false,
    fromLine: parseValue(integer(1), flags.fromLine, '--from-line'),
    partition: partitionOf(flags),
    repartition: flags.repartition ?? false,
  };
  const { stream, fractionRead } = await openInput(path);
  const progress = new Progress();
  await withClients(flags, async (connect) => {
    const startMs = performance.now();
    const client = connect(topic);
    const producer = new Producer(client, await openTarget(client), compression);
    checkPartition(client, reading.partition ?? 0, producer.target.partitionCount);
    const feeder = new Feeder(producer, reading);
    const isTyped = stream === process.stdin && process.stdin.isTTY;
    if (isTyped) note('Type one record a line, and end with Ctrl-D.');
    const written = (): string => `Wrote ${formatCount(producer.sender.written, 'record')}`;
    const afterBlock = (): void => {
      if (!fractionRead) producer.sendSoon();
      if (!isTyped && process.stderr.isTTY) progress.show(written, fractionRead?.());
    };
    await untilStopped((stopped) =>
      finishWriting(producer, feeder.feed(stream, AbortSignal.any([stopped, producer.failed]), afterBlock), {
        unit: 'line',
        next: () => Math.max(feeder.nextLine, reading.fromLine),
        resume: (line) => `To go on from there, add --from-line ${line}.`,
      }),
    ).finally(() => {
      progress.clear();
      remarksOn(producer, topic, feeder.hasTimes).forEach(note);
    });
    note(`${written()} (${formatSize(feeder.valueBytes)}) to ${topic} in ${secondsSince(startMs)}.`);
  }).finally(() => stream.destroy());
}
