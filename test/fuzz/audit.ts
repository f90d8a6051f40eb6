// Reads back all that a broker holds.
import assert from 'node:assert/strict';
import { batchEndOffset, splitBatches } from '../../src/protocol/batch.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { checkStored } from './batches.ts';
import { ensure, type Run } from './run.ts';
import { ADMINISTRATOR, type Subject } from './subject.ts';

/** Returns each partition's end. None may be below what `before` has. */
export async function audit(run: Run, { connect }: Subject, before = new Map<string, number>()) {
  const { call } = connect(ADMINISTRATOR);
  const ends = new Map<string, number>();
  for (const { name, partitions } of (await call(api.Metadata, 12, { topics: null })).topics) {
    const [starts, found] = await Promise.all(
      [-2, -1].map(async (timestamp) => {
        const topics = [{ name, partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, timestamp })) }];
        const { partitions: offsets } = (await call(api.ListOffsets, 7, { replicaId: -1, topics })).topics[0];
        ensure(offsets.every(({ errorCode }) => errorCode === 0));
        return new Map(offsets.map(({ partitionIndex, offset }) => [partitionIndex, offset]));
      }),
    );
    for (const [partition, end] of found) {
      ends.set(`${name}-${partition}`, end);
      for (let fetchOffset = starts.get(partition); fetchOffset < end;) {
        const topics = [{ topic: name, partitions: [{ partition, fetchOffset, partitionMaxBytes: 1 << 20 }] }];
        const [reply] = (await call(api.Fetch, 12, { maxWaitMs: 10_000, minBytes: 1, topics })).responses[0].partitions;
        // Retention goes on meanwhile.
        if (reply.errorCode === 1) break;
        assert.equal(reply.errorCode, 0);
        for (const batch of splitBatches(reply.records)) {
          checkStored(batch);
          ensure(batchEndOffset(batch) > fetchOffset);
          fetchOffset = batchEndOffset(batch);
          run.count('batches read back');
        }
      }
    }
  }
  for (const [name, end] of before) ensure(ends.get(name) >= end, `${name} has lost records`);
  // A coordinator that cannot load its records says so here.
  assert.equal((await call(api.ListGroups, 5, {})).errorCode, 0);
  assert.equal((await call(api.ListTransactions, 0, {})).errorCode, 0);
  return ends;
}
