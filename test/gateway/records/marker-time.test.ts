import test from 'ava';
import { Attribute, batchAttributes, BatchField, computeBatchCrc } from '../../../src/protocol/batch.ts';
import { WriteTxnMarkers } from '../../../src/protocol/generated/messages.ts';
import { fetchOnce } from '../../support/records.ts';
import { startWithTopic } from './support.ts';

test('a marker has the timestamp type of its topic', async (t) => {
  const { wire } = await startWithTopic(t, { configs: { 'message.timestamp.type': 'LogAppendTime' } });
  await wire.call(WriteTxnMarkers, 1, { markers: [{ producerId: 5, topics: [{ name: 't', partitionIndexes: [0] }] }] });
  const marker = (await fetchOnce(wire, 't', 0, 0)).records!;
  t.is(batchAttributes(marker), Attribute.control | Attribute.transactional | Attribute.logAppendTime);
  t.is(marker.readUInt32BE(BatchField.crc), computeBatchCrc(marker));
});
