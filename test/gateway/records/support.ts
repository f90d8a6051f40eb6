import type { ExecutionContext } from 'ava';
import type { Ports } from '../../../src/broker.ts';
import type { Connection } from '../../../src/client/connection.ts';
import type { BrokerOptionsInput } from '../../../src/options.ts';
import { updateBatchCrc } from '../../../src/protocol/batch.ts';
import { buildBatch, type BatchOptions } from '../../../src/protocol/build-batch.ts';
import { Fetch, ListOffsets } from '../../../src/protocol/generated/messages.ts';
import { systemClock } from '../../../src/system/clock.ts';
import { deferred } from '../../../src/system/signal.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, createTopic, recordsIn, until } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';

/** Longer than a test may take, so that a reply shows that something other than time ended the wait. */
export const FOREVER_MS = 3_600_000;
export const TIME = 1_700_000_000_000;

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);
export const offsetsIn = ({ records }) => recordsIn(records).map(({ offset }) => offset);
export const partitionsOf = ({ responses }) => responses.flatMap(({ partitions }) => partitions);

/** A broker with the topic `t`. `parked` resolves once a fetch waits for `FOREVER_MS`. */
export async function startWithTopic(
  t: ExecutionContext,
  { partitions = 1, configs = {}, ...options }: BrokerOptionsInput & { partitions?: number; configs?: object } = {},
  ports: Partial<Ports> = {},
) {
  const waits = new Set();
  function after(delayMs: number, action: () => void) {
    const cancel = systemClock.after(delayMs, action);
    if (delayMs > FOREVER_MS - 200_000 && delayMs <= FOREVER_MS) waits.add(cancel);
    return () => (waits.delete(cancel), cancel());
  }
  const broker = await startTestBroker(t, options, { clock: { now: Date.now, after }, ...ports });
  // What it says at its start is not these tests' business.
  broker.logs.length = 0;
  const wire = await broker.connect();
  const topicId = await createTopic(wire, 't', partitions, configs);
  return { broker, wire, topicId, waits, parked: () => until(() => waits.size > 0) };
}

/** A store whose reads hang after `shut`, until `open`, and fail from then on if that is given an error. */
export function gatedStore() {
  let gate: ReturnType<typeof deferred<void>> | undefined;
  let failure: Error | undefined;
  const store = {
    heldReads: 0,
    shut: () => void (gate = deferred()),
    open(error?: Error) {
      failure = error;
      gate?.resolve();
      gate = undefined;
    },
    openStore: watchedStore(async (method, run) => {
      if (method === 'get' && gate) await (store.heldReads++, gate.promise);
      if (method === 'get' && failure) throw failure;
      return run();
    }),
  };
  return store;
}

export function batchAt(times: number[], options?: BatchOptions, valueBytes = 1) {
  return buildBatch(
    times.map((timestamp) => ({ value: Buffer.alloc(valueBytes, 'x'), timestamp })),
    options,
  );
}

/** A batch of two records that is changed and then given a fitting CRC. */
export function edited(edit: (batch: Buffer) => unknown, batch = batchOf(['a', 'b'])) {
  edit(batch);
  updateBatchCrc(batch);
  return batch;
}

export function produceRequest(batches: (Buffer | null)[], { name = 't', topicId = undefined, ...rest } = {}) {
  const partitionData = batches.map((records, index) => ({ index, records }));
  return { acks: -1, timeoutMs: 30_000, topicData: [{ name, topicId, partitionData }], ...rest };
}

/** Fetches each partition of `t` from its offset. */
export function fetchFrom(wire: Connection, offsets: Record<number, number>, options: Record<string, unknown> = {}) {
  const { version = 12, topic = 't', topicId, query, ...rest } = options;
  const partitions = Object.entries(offsets).map(([partition, fetchOffset]) => ({
    ...{ partition: Number(partition), fetchOffset, partitionMaxBytes: 1 << 20 },
    ...(query as object),
  }));
  const topics = partitions.length > 0 ? [{ topic, topicId, partitions }] : [];
  return wire.call(Fetch, version as number, { maxWaitMs: FOREVER_MS, minBytes: 1, topics, ...rest } as never);
}

export async function listOffset(wire: Connection, timestamp: number, options: Record<string, unknown> = {}) {
  const { version = 11, name = 't', timeoutMs = 0, ...query } = options;
  const topics = [{ name, partitions: [{ partitionIndex: 0, timestamp, ...query }] }];
  const reply = await wire.call(ListOffsets, version as number, { replicaId: -1, timeoutMs, topics } as never);
  return reply.topics[0].partitions[0];
}
