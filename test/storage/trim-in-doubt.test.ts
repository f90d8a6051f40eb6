import test from 'ava';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { DeleteRecords } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { startTestBroker } from '../support/broker.ts';
import { batchOf, createTopic, fetchOnce, produce } from '../support/records.ts';

test('records whose deletion was committed although it failed are out of range, not damaged', async (t) => {
  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    const trimPartition = (...args) =>
      catalog.trimPartition(...args).then(() => Promise.reject(new VarveError('unavailable', 'No reply.')));
    return { ...catalog, trimPartition };
  }
  const broker = await startTestBroker(t, {}, { openCatalog });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  for (const value of ['gone', 'kept']) {
    await produce(wire, 't', 0, batchOf([value]));
    await broker.offload({ evict: true });
  }
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1 }] }];
  t.not((await wire.call(DeleteRecords, 2, { topics, timeoutMs: 1000 })).topics[0].partitions[0].errorCode, 0);
  t.is((await fetchOnce(wire, 't', 0, 0)).errorCode, ErrorCode.OFFSET_OUT_OF_RANGE);
  t.like(await fetchOnce(wire, 't', 0, 1), { errorCode: 0, logStartOffset: 1 });
});
