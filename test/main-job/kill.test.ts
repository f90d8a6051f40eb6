import test from 'ava';
import { Connection } from '../../src/client/connection.ts';
import { startVarve } from '../../tools/services/varve.ts';
import { temporaryFolder } from '../support/broker.ts';
import { batchOf, createTopic, produce, readValues, until } from '../support/records.ts';

const PARTITIONS = 3;
const IN_FLIGHT = 5;

const value = (partition, index) => `${partition}.${index} `.padEnd((index * 7919) % 20_000, '.');

/** An idempotent producer of one partition. It starts with what has no answer yet, and ends when the broker does. */
async function keepProducing(t, address, partition, acknowledged) {
  const wire = await Connection.open(address);
  const replies = [];
  for (let next = acknowledged[partition]; ; acknowledged[partition]++) {
    for (; replies.length < IN_FLIGHT; next++) {
      const batch = batchOf([value(partition, next)], { producerId: 1, producerEpoch: 0, baseSequence: next });
      replies.push(produce(wire, 't', partition, batch).catch(() => undefined));
    }
    const reply = await replies.shift();
    if (!reply || reply.errorCode === 6) return wire.close();
    t.like(reply, { errorCode: 0, baseOffset: acknowledged[partition] });
  }
}

test('kill -9 and SIGTERM under load lose, move and double no acknowledged record', async (t) => {
  const setup = { dataDir: await temporaryFolder(t), args: ['--segment-size', '300KiB', '--local-size', '1MiB'] };
  const acknowledged = Array(PARTITIONS).fill(0);
  let broker = await startVarve(setup);
  t.teardown(() => broker.stop('SIGKILL'));
  await createTopic(await Connection.open(broker.address), 't', PARTITIONS);

  for (const [round, signal] of ['SIGKILL', 'SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGKILL', 'SIGKILL'].entries()) {
    const goal = acknowledged.map((count) => count + 50 + 70 * round);
    const producers = goal.map((_, partition) => keepProducing(t, broker.address, partition, acknowledged));
    await until(() => acknowledged.every((count, partition) => count >= goal[partition]));
    t.is(await broker.stop(signal), signal === 'SIGTERM' ? 0 : null);
    await Promise.all(producers);
    broker = await startVarve(setup);
  }

  const wire = await Connection.open(broker.address);
  for (const [partition, count] of acknowledged.entries()) {
    const values = await readValues(wire, 't', partition);
    t.true(values.length >= count && values.length <= count + IN_FLIGHT);
    t.is(
      values.findIndex((each, index) => each !== value(partition, index)),
      -1,
    );
  }
});
