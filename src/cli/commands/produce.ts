import { closeSync, createReadStream, fstatSync, open } from 'node:fs';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { Producer } from '../../client/produce/producer.ts';
import { openTarget } from '../../client/produce/target.ts';
import { checkPartition } from '../../client/ranges.ts';
import { parseValue } from '../../options.ts';
import { integer } from '../../options/values.ts';
import { systemCode } from '../../system/errors.ts';
import { formatCount, formatSize, note } from '../output.ts';
import { Progress } from '../progress.ts';
import { BadLine, lineBlocks, LineCursor } from '../streams/input-lines.ts';
import type { Entry } from '../streams/json-reader.ts';
import { lineFormat, type FormatFlags } from '../streams/line-formats.ts';
import { compressionOf, partitionOf, refuse, secondsSince, untilStopped, withClients } from '../streams/session.ts';
import type { StreamFlags } from '../streams/session.ts';
import { finishWriting, remarksOn } from '../streams/write-report.ts';

export interface ProduceFlags extends StreamFlags, FormatFlags {
  repartition?: boolean;
  fromLine: string;
}

const READ_BYTES = 256 * 1024;

interface Input {
  stream: Readable;
  /** Of a plain file. */
  sizeBytes?: number | undefined;
}

interface Reading {
  format: (line: Buffer) => Entry;
  isRaw: boolean;
  fromLine: number;
  partition: number | undefined;
  repartition: boolean;
}

async function openInput(path: string | undefined): Promise<Input> {
  if (path === undefined || path === '-') return { stream: process.stdin };
  const cure = 'Check the path, or leave it out to read standard input.';
  const fd = await promisify(open)(path, 'r').catch((error) =>
    refuse(`Cannot read ${path} (${systemCode(error)}). ${cure}`),
  );
  const stats = fstatSync(fd);
  if (stats.isDirectory()) {
    closeSync(fd);
    refuse(`${path} is a folder. ${cure}`);
  }
  // Read as a file, a named pipe would block a thread that nothing can stop, and the exit with it.
  if (stats.isFIFO()) return { stream: new Socket({ fd, readable: true, writable: false }) };
  const stream = createReadStream(path, { fd, highWaterMark: READ_BYTES });
  return { stream, sizeBytes: stats.isFile() ? stats.size : undefined };
}

/** Hands lines to a producer, and keeps count. */
class Feeder {
  /** The number of the first line that has not been dealt with. */
  nextLine = 1;
  valueBytes = 0;
  hasTimes = false;
  readonly #producer: Producer;
  readonly #reading: Reading;

  constructor(producer: Producer, reading: Reading) {
    this.#producer = producer;
    this.#reading = reading;
  }

  async feed(stream: Readable, signal: AbortSignal, onBlock: () => void): Promise<void> {
    const { isRaw } = this.#reading;
    try {
      for await (const block of lineBlocks(addAbortSignal(signal, stream), isRaw)) {
        const lines = new LineCursor(block, isRaw);
        do await this.#producer.drain();
        while (this.#fill(lines));
        onBlock();
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof BadLine) refuse(`Line ${this.nextLine} ${error.message}`);
      throw error;
    }
  }

  /** Returns whether it stopped for want of room. */
  #fill(lines: LineCursor): boolean {
    const { format, fromLine } = this.#reading;
    const nowMs = Date.now();
    for (let hasRoom = true; hasRoom; this.nextLine++) {
      if (!lines.next()) return false;
      const line = this.nextLine < fromLine ? undefined : lines.line();
      if (!line) continue;
      const entry = format(line);
      hasRoom = this.#producer.add(this.#partitionOf(entry), entry, entry.timeMs ?? nowMs, this.nextLine);
      this.valueBytes += entry.value?.length ?? 0;
      this.hasTimes ||= entry.timeMs !== undefined;
    }
    return true;
  }

  #partitionOf(entry: Entry): number {
    const { partition = entry.partition, repartition } = this.#reading;
    const { partitionCount } = this.#producer.target;
    if (partition === undefined || (repartition && entry.key)) return this.#producer.partitionFor(entry);
    if (repartition || partition < partitionCount) return partition % partitionCount;
    const fact = `is for partition ${partition}, and the topic has ${formatCount(partitionCount, 'partition')}.`;
    throw new BadLine(`${fact} Use a topic with more, or add --repartition to place records by key.`);
  }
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
  const { stream, sizeBytes } = await openInput(path);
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
      if (sizeBytes === undefined) producer.sendSoon();
      if (isTyped || !process.stderr.isTTY) return;
      progress.show(written, sizeBytes && 'bytesRead' in stream ? Number(stream.bytesRead) / sizeBytes : undefined);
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
