import { addAbortSignal, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Producer } from '../../client/produce/producer.ts';
import { formatCount } from '../output.ts';
import { refuse } from '../refuse.ts';
import { BadLine, isOpenEnded, lineBlocks, LineCursor } from './input-lines.ts';
import type { Entry } from './json-reader.ts';

/**
 * Ctrl-C also ends the program that writes the pipe, perhaps in the middle of a line, and the end of the input can be
 * seen before the signal. So a last line without a newline waits this long before it counts as whole.
 */
const SIGNAL_LAG_MS = 100;

interface Reading {
  format: (line: Buffer) => Entry;
  isRaw: boolean;
  fromLine: number;
  partition: number | undefined;
  repartition: boolean;
}

/** Hands lines to a producer, and keeps count. */
export class Feeder {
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
        if (isOpenEnded(block)) await sleep(SIGNAL_LAG_MS, null, { signal });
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
