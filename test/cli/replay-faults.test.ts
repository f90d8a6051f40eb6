import { once } from 'node:events';
import test, { type ExecutionContext } from 'ava';
import { Attribute } from '../../src/protocol/batch.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { freePort } from '../../tools/services/process.ts';
import { batchAt, startMockBroker } from './mock-broker.ts';
import { fails, spawnVarve, varve } from './run.ts';

const BATCHES = [batchAt(0, ['a', 'b']), batchAt(2, ['c'])];

function replay(t: ExecutionContext, broker: string, ...flags: string[]) {
  return varve(t, 'replay', 'lake', '--broker', broker, ...flags);
}

test.serial('retriable errors, empty replies and lost connections repeat and lose nothing', async (t) => {
  const broker = await startMockBroker(t, BATCHES, (count, socket) => {
    if (count === 3) socket.destroy();
    return [undefined, { errorCode: ErrorCode.KAFKA_STORAGE_ERROR }, { records: null }][count];
  });
  t.like(await replay(t, broker), { code: 0, stdout: 'a\nb\nc\n' });
});

test.serial('retries end at the timeout', async (t) => {
  const broker = await startMockBroker(t, BATCHES, () => ({ errorCode: ErrorCode.KAFKA_STORAGE_ERROR }));
  await fails(
    t,
    replay(t, broker, '--timeout', '2s'),
    /KAFKA_STORAGE_ERROR for partition 0 at offset 0.*Gave up after 2 s/,
  );
});

test.serial('a batch that fails its checksum ends the output, after all that came before it', async (t) => {
  const records = Buffer.concat([...BATCHES, batchAt(3, ['d'])]);
  records[BATCHES[0].length + BATCHES[1].length - 2] ^= 1;
  const broker = await startMockBroker(t, BATCHES, () => ({ records }));
  t.is(await fails(t, replay(t, broker), /Partition 0 is damaged at offset 2/), 'a\nb\n');
});

test.serial('damage that the broker reports is not retried', async (t) => {
  const broker = await startMockBroker(t, BATCHES, (count) =>
    count === 1 ? { errorCode: ErrorCode.CORRUPT_MESSAGE } : {},
  );
  t.is(await fails(t, replay(t, broker), /CORRUPT_MESSAGE for partition 0 at offset 2/), 'a\nb\n');
});

test.serial('records that arrive after the start are left out', async (t) => {
  const broker = await startMockBroker(t, BATCHES, () => ({
    records: Buffer.concat([...BATCHES, batchAt(3, ['late'])]),
  }));
  t.like(await replay(t, broker), { code: 0, stdout: 'a\nb\nc\n' });
});

test.serial('markers and aborted transactions are left out', async (t) => {
  const data = (producerId: number) => ({ producerId, attributes: Attribute.transactional });
  const marker = (producerId: number) => ({ producerId, attributes: Attribute.transactional | Attribute.control });
  const batches = [data(1), marker(1), data(1), data(2), marker(1), data(1), marker(2), marker(1)].map(
    (options, offset) => batchAt(offset, [`at ${offset}`], options),
  );
  const fetched = { records: batches, abortedTransactions: [{ producerId: 1, firstOffset: 2 }] };
  t.like(await replay(t, await startMockBroker(t, batches, () => fetched)), { code: 0, stdout: 'at 0\nat 3\nat 5\n' });
});

test.serial('a reader that leaves ends the replay quietly, and little is fetched ahead of it', async (t) => {
  const batches = Array.from({ length: 40 }, (_, offset) => batchAt(offset, ['x'.repeat(1_000_000)]));
  let fetches = 0;
  const broker = await startMockBroker(t, batches, () => void fetches++);
  const { child, finished } = spawnVarve(t, ['replay', 'lake', '--broker', broker]);
  await once(child.stdout, 'data');
  child.stdout.destroy();
  t.like(await finished, { code: 0, stderr: '' });
  t.true(fetches < 10);
});

test.serial('with no broker it says how to start one', async (t) => {
  await fails(t, replay(t, `127.0.0.1:${await freePort()}`), /ECONNREFUSED.*varve serve.*--broker/);
});
