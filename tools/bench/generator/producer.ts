import { randomBytes } from 'node:crypto';
import { Compression } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { Produce } from '../../../src/protocol/generated/messages.ts';
import type { Reader } from '../../../src/protocol/reader.ts';
import { checkEndOffsets, checkProduceReply, PRODUCE_VERSION } from './checks.ts';
import { jsonEvents } from './events.ts';
import { createTopic, Isolation, readEndOffsets, TOPIC } from './topic.ts';
import { encodeFrame, Wire } from './wire.ts';

export const IN_FLIGHT = 5;

export type Codec = keyof typeof Compression;

export interface Shape {
  topic?: string;
  partitions: number;
  connections: number;
  /** Each goes to another partition. */
  batchesPerRequest: number;
  recordsPerBatch: number;
  /** So many random bytes, or a JSON event in a batch with this codec. */
  record: number | Codec;
}

export function batchOf({ recordsPerBatch: length, record }: Shape): Buffer {
  const timestamp = Date.now();
  return typeof record === 'number'
    ? buildBatch(Array.from({ length }, () => ({ timestamp, value: randomBytes(record) })))
    : buildBatch(jsonEvents(length, timestamp), { compression: Compression[record] });
}

/** The frame for a place in the round of the partitions. */
export function requestOf({ topic = TOPIC, batchesPerRequest, partitions }: Shape, records: Buffer, place: number) {
  const partitionData = Array.from({ length: batchesPerRequest }, (_, i) => ({
    index: (place * batchesPerRequest + i) % partitions,
    records,
  }));
  const topicData = [{ name: topic, partitionData }];
  return encodeFrame(Produce, PRODUCE_VERSION, { acks: -1, timeoutMs: 30_000, topicData });
}

export async function verifyEnds(address: string, { topic, partitions }: Shape, acknowledged: number[]) {
  checkEndOffsets(await readEndOffsets(address, partitions, Isolation.uncommitted, topic), acknowledged);
}

/** Sending stops at whichever comes first. */
export interface Limits {
  seconds: number;
  sizeBytes: number;
}

export interface Observer {
  onSent?(atMs: number): void;
  onAcknowledged?(records: number, sizeBytes: number, latencyMs: number): void;
}

interface Lane {
  wire: Wire;
  /** Sent in turn. There are at least IN_FLIGHT, so none is patched while the socket may hold it. */
  frames: Buffer[];
  sentAtMs: Float64Array;
}

/** Keeps IN_FLIGHT Produce requests open on each connection. Every batch in them is the same. */
export class Producer {
  readonly batch: Buffer;
  /** Records so far, by partition. */
  readonly acknowledged: number[];
  readonly #address: string;
  readonly #shape: Shape;
  readonly #lanes: Lane[];
  #observer: Observer = {};
  #stopAtMs = 0;
  #bytesLeft = 0;
  #inFlight = 0;
  #onDrained: (() => void) | undefined;

  /** Creates the topic too. */
  static async open(address: string, shape: Shape): Promise<Producer> {
    await createTopic(address, shape.partitions, shape.topic);
    return new Producer(address, shape);
  }

  private constructor(address: string, shape: Shape) {
    this.#address = address;
    this.#shape = shape;
    this.batch = batchOf(shape);
    this.acknowledged = new Array<number>(shape.partitions).fill(0);
    const turns = Math.max(IN_FLIGHT, Math.ceil(shape.partitions / shape.connections / shape.batchesPerRequest));
    this.#lanes = Array.from({ length: shape.connections }, (_, index) => {
      const lane: Lane = {
        wire: new Wire(address, (reader, requestNumber) => this.#onReply(lane, reader, requestNumber)),
        frames: Array.from({ length: turns }, (_, turn) =>
          requestOf(shape, this.batch, turn * shape.connections + index),
        ),
        sentAtMs: new Float64Array(IN_FLIGHT),
      };
      return lane;
    });
  }

  /** Resolves when all that it sent is acknowledged. */
  async run(limits: Limits, observer: Observer = {}): Promise<void> {
    const drained = new Promise<void>((resolve) => (this.#onDrained = resolve));
    this.#observer = observer;
    this.#stopAtMs = performance.now() + limits.seconds * 1000;
    this.#bytesLeft = limits.sizeBytes;
    for (let i = 0; i < IN_FLIGHT; i++) for (const lane of this.#lanes) this.#send(lane, performance.now());
    if (this.#inFlight === 0) throw new Error('the round is too short to send a request');
    await Promise.race([drained, ...this.#lanes.map(({ wire }) => wire.failed)]);
  }

  verify(): Promise<void> {
    return verifyEnds(this.#address, this.#shape, this.acknowledged);
  }

  close(): void {
    for (const { wire } of this.#lanes) wire.close();
  }

  #send({ wire, frames, sentAtMs }: Lane, nowMs: number): void {
    if (nowMs >= this.#stopAtMs || this.#bytesLeft <= 0) return;
    this.#bytesLeft -= this.#shape.batchesPerRequest * this.batch.length;
    this.#inFlight++;
    sentAtMs[wire.sent % IN_FLIGHT] = nowMs;
    this.#observer.onSent?.(nowMs);
    wire.send(frames[wire.sent % frames.length]!);
  }

  readonly #acknowledge = (partition: number): void => {
    this.acknowledged[partition]! += this.#shape.recordsPerBatch;
  };

  #onReply(lane: Lane, reader: Reader, requestNumber: number): void {
    const { batchesPerRequest: batches, recordsPerBatch } = this.#shape;
    checkProduceReply(reader, batches, this.#acknowledge);
    const nowMs = performance.now();
    const latencyMs = nowMs - lane.sentAtMs[requestNumber % IN_FLIGHT]!;
    this.#observer.onAcknowledged?.(batches * recordsPerBatch, batches * this.batch.length, latencyMs);
    this.#send(lane, nowMs);
    if (--this.#inFlight === 0) this.#onDrained?.();
  }
}
