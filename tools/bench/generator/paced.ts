import { setTimeout as sleep } from 'node:timers/promises';
import { checkProduceReply } from './checks.ts';
import { verifyEnds } from './producer.ts';
import { batchOf, requestOf, type Shape } from './shape.ts';
import { createTopic } from './topic.ts';
import { Wire } from './wire.ts';
import { Tally } from '../stats.ts';

export interface PacedProducer {
  batch: Buffer;
  acknowledged: number[];
  /** Resolves when all that it sent is acknowledged. */
  run(seconds: number, tally?: Tally, onSent?: (dueMs: number) => void): Promise<Tally>;
  verify(): Promise<void>;
  close(): void;
}

/** Sends on one connection by the clock, whatever the replies do, and times each request from when it was due. */
export async function openPaced(address: string, shape: Shape, requestsPerSecond: number): Promise<PacedProducer> {
  await createTopic(address, shape.partitions, shape.topic);
  const batch = batchOf(shape);
  const length = Math.ceil(shape.partitions / shape.batchesPerRequest);
  const frames = Array.from({ length }, (_, place) => requestOf(shape, batch, place));
  const acknowledged = new Array<number>(shape.partitions).fill(0);
  const dueAtMs = new Map<number, number>();
  let tally = new Tally();
  const wire = new Wire(address, (reader, number) => {
    checkProduceReply(reader, shape.batchesPerRequest, (index) => (acknowledged[index]! += shape.recordsPerBatch));
    tally.time(performance.now() - dueAtMs.get(number)!);
    dueAtMs.delete(number);
  });

  async function sendAll(seconds: number, stop: AbortSignal, onSent?: (dueMs: number) => void): Promise<void> {
    const startMs = performance.now();
    const count = Math.ceil(seconds * requestsPerSecond);
    for (let sent = 0; sent < count && !stop.aborted;) {
      const dueMs = startMs + (sent * 1000) / requestsPerSecond;
      if (dueMs > performance.now()) {
        await sleep(dueMs - performance.now());
        continue;
      }
      dueAtMs.set(wire.sent, dueMs);
      onSent?.(dueMs);
      wire.send(Buffer.from(frames[wire.sent % length]!));
      sent++;
    }
    while (dueAtMs.size > 0 && !stop.aborted) await sleep(1);
  }

  return {
    ...{ batch, acknowledged },
    async run(seconds, given = new Tally(), onSent) {
      const stop = new AbortController();
      tally = given;
      await Promise.race([sendAll(seconds, stop.signal, onSent), wire.failed]).finally(() => stop.abort());
      return tally;
    },
    verify: () => verifyEnds(address, shape, acknowledged),
    close: () => wire.close(),
  };
}
