// For tests in which producers are refused, on a clock that the test turns.
import type { Connection } from '../../src/client/connection.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { OffsetCommit } from '../../src/protocol/generated/messages.ts';
import type { TestBroker } from './broker.ts';
import type { FakeClock } from './fake-clock.ts';
import { metricsOf } from './metrics.ts';
import { batchOf, produce, until } from './records.ts';

/** Turns the clock until a call is answered. */
export async function withTime<T>(clock: FakeClock, call: Promise<T>): Promise<T> {
  let isDone = false;
  void call.catch(() => {}).finally(() => (isDone = true));
  await until(() => isDone || clock.advance(100));
  return call;
}

/** Seals, offloads if it can, and has the limits measured anew. */
export async function settle(broker: TestBroker) {
  await broker.offload().catch(() => {});
  await metricsOf(broker);
}

/** A producer of numbered values to `t-0`, which remembers those that were acknowledged. */
export function numberedProducer(broker: TestBroker, wire: Connection, clock: FakeClock, valueBytes: number) {
  const stored: string[] = [];
  async function send() {
    const value = String(stored.length).padEnd(valueBytes, '.');
    const reply = await withTime(clock, produce(wire, 't', 0, batchOf([value], {}, clock.now())));
    // The clock may outrun a slow disk.
    if (reply.errorCode === ErrorCode.REQUEST_TIMED_OUT) return send();
    if (reply.errorCode === 0) stored.push(value);
    return reply;
  }
  return {
    stored,
    send,
    /** Retries, as a client would. */
    sendUntilTaken: () => until(async () => (await send()).errorCode === 0 || clock.advance(1000)),
    /** For good, and not just because a seal was under way. */
    async sendUntilRefused() {
      for (;;) {
        if ((await send()).errorCode === 0) continue;
        await settle(broker);
        const reply = await send();
        if (reply.errorCode !== 0) return reply;
      }
    },
  };
}

/** Returns the error code. */
export async function commitOffset(wire: Connection, committedOffset: bigint) {
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset }] }];
  const reply = await wire.call(OffsetCommit, 8, { groupId: 'g', generationIdOrMemberEpoch: -1, topics });
  return reply.topics[0].partitions[0].errorCode;
}
