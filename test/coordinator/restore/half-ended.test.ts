// States that no client can bring about at will. The coordinator's record is put in before the first start.
import { join } from 'node:path';
import test from 'ava';
import { pino } from 'pino';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { partitionFor } from '../../../src/protocol/partition-for.ts';
import { transactionRecordFormat, type Transaction } from '../../../src/coordinator/transactions/transaction.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../../src/storage/internal-topics.ts';
import { InternalTopicLog } from '../../../src/storage/state-log.ts';
import { openStorage } from '../../../src/storage/storage.ts';
import { resolveOptions } from '../../../src/options.ts';
import { systemDisk } from '../../../src/system/disk.ts';
import { committedOffset, ends, readCommitted, Transactor } from '../../gateway/transactions/support.ts';
import { beginSite } from './support.ts';

/** Restores a transaction with a record and an offset, of which the coordinator then knows what `recall` gives. */
async function restoreWith(t, recall: (producer: Transactor) => Transaction | null) {
  const { site, first } = await beginSite(t);
  const producer = await Transactor.start(first.wire);
  await producer.send('a');
  await producer.sendOffset(7);
  await first.offload();
  const { dataDir } = await site.restore({ takeOver: true });

  const catalog = await openSqliteCatalog(join(dataDir, 'catalog.db'));
  const ports = {
    catalog,
    coldStore: undefined,
    self: { id: 1, host: '127.0.0.1', port: 0 },
    disk: { ...systemDisk },
    clock: site.clock,
    makeRoom: async () => false,
  };
  const storage = await openStorage(
    { ...ports, logger: pino({ enabled: false }) },
    resolveOptions({ dataDir }),
    await catalog.brokerState(),
  );
  const record = { ...transactionRecordFormat.encode({ id: 'x', value: recall(producer) }), timestamp: 0 };
  const shard = partitionFor('x', TRANSACTIONS_TOPIC.partitionCount);
  await new InternalTopicLog(TRANSACTIONS_TOPIC, storage).append(shard, buildBatch([record]));
  await storage.close().then(() => catalog.close());

  const { wire } = await site.start({ dataDir });
  return { values: await readCommitted(wire), ends: await ends(wire), offset: await committedOffset(wire) };
}

test('a commit that was decided is completed, and its offset is then clamped', async (t) => {
  const groupShard = partitionFor('g', OFFSETS_TOPIC.partitionCount);
  const restored = await restoreWith(t, ({ producerId, producerEpoch }) => ({
    ...{ producerId, producerEpoch: producerEpoch + 1, state: 'PrepareCommit', bumpsEpoch: true },
    partitions: new Map([
      ['t', new Set([0])],
      [OFFSETS_TOPIC.name, new Set([groupShard])],
    ]),
    ...{ timeoutMs: 1000, startedAtMs: 0, updatedAtMs: 0, previousProducerId: -1, nextProducerId: -1, lastEpoch: -1 },
  }));
  t.deepEqual(restored, { values: ['a'], ends: [2, 2], offset: 1 });
});

test('records and offsets of a transaction that the coordinator does not know are aborted', async (t) => {
  t.deepEqual(await restoreWith(t, () => null), { values: [], ends: [2, 2], offset: -1 });
});
