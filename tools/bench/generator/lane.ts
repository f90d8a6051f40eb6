import type { Reader } from '../../../src/protocol/reader.ts';
import { checkProduceReply } from './checks.ts';
import type { Identity } from './identity.ts';
import { partitionsAt, requestOf, type Shape } from './shape.ts';
import { Wire, type Endpoint } from './wire.ts';

export const IN_FLIGHT = 5;

/** What all the lanes of a run share. */
export interface Errand {
  bytesLeft: number;
  onSent?(atMs: number): void;
  onAcknowledged?(records: number, sizeBytes: number, latencyMs: number): void;
}

interface Request {
  frame: Buffer;
  partitions: number[];
  /** Where each partition's batch lies in the frame. */
  positions: number[];
}

/** One connection of a producer, which keeps IN_FLIGHT requests open. */
export class Lane {
  readonly identity: Identity | undefined;
  /** All that it writes. */
  readonly partitions: number[];
  readonly #wire: Wire;
  /** Sent in turn. There are at least IN_FLIGHT, so none is patched while the socket may hold it. */
  readonly #requests: Request[];
  readonly #sentAtMs = new Float64Array(IN_FLIGHT);
  readonly #shape: Shape;
  readonly #requestBytes: number;
  readonly #acknowledge: (partition: number) => void;
  #errand: Errand = { bytesLeft: 0 };
  #stopAtMs = 0;
  #inFlight = 0;
  #onDrained = () => {};

  constructor(endpoint: Endpoint, shape: Shape, index: number, batch: Buffer, ends: number[], identity?: Identity) {
    const { partitions, connections, batchesPerRequest, recordsPerBatch } = (this.#shape = shape);
    const records = identity?.batch ?? batch;
    const length = Math.max(IN_FLIGHT, Math.ceil(partitions / connections / batchesPerRequest));
    this.#requests = Array.from({ length }, (_, turn) => {
      const place = turn * connections + index;
      const frame = requestOf(shape, records, place, identity?.transactionalId);
      const written = partitionsAt(shape, place);
      // Each batch ends its partition's part, and comes after an index and a size.
      const positions = written.map((_, at) => frame.length - (written.length - at) * (records.length + 8) + 8);
      return { frame, partitions: written, positions };
    });
    this.partitions = [...new Set(this.#requests.flatMap((request) => request.partitions))];
    this.identity = identity;
    this.#requestBytes = batchesPerRequest * records.length;
    this.#acknowledge = (partition) => void (ends[partition]! += recordsPerBatch);
    this.#wire = new Wire(endpoint, (reader, requestNumber) => this.#onReply(reader, requestNumber));
  }

  /** Resolves when all that it sent is acknowledged. */
  async run(errand: Errand, stopAtMs: number): Promise<void> {
    const drained = new Promise<void>((resolve) => (this.#onDrained = resolve));
    this.#errand = errand;
    this.#stopAtMs = stopAtMs;
    for (let i = 0; i < IN_FLIGHT; i++) this.#send(performance.now());
    if (this.#inFlight > 0) await Promise.race([drained, this.#wire.failed]);
  }

  close(): void {
    this.#wire.close();
    this.identity?.close();
  }

  #send(nowMs: number): void {
    const { identity } = this;
    const wire = this.#wire;
    if (nowMs >= this.#stopAtMs || this.#errand.bytesLeft <= 0) return;
    this.#errand.bytesLeft -= this.#requestBytes;
    this.#inFlight++;
    this.#sentAtMs[wire.sent % IN_FLIGHT] = nowMs;
    this.#errand.onSent?.(nowMs);
    const { frame, partitions, positions } = this.#requests[wire.sent % this.#requests.length]!;
    if (identity) positions.forEach((at, index) => identity.stamp(frame, at, partitions[index]!));
    wire.send(frame);
  }

  #onReply(reader: Reader, requestNumber: number): void {
    const { batchesPerRequest, recordsPerBatch } = this.#shape;
    checkProduceReply(reader, batchesPerRequest, this.#acknowledge);
    const nowMs = performance.now();
    const latencyMs = nowMs - this.#sentAtMs[requestNumber % IN_FLIGHT]!;
    this.#errand.onAcknowledged?.(batchesPerRequest * recordsPerBatch, this.#requestBytes, latencyMs);
    this.#send(nowMs);
    if (--this.#inFlight === 0) this.#onDrained();
  }
}
