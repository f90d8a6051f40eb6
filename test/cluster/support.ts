import { ErrorCode } from '../../src/protocol/errors.ts';
import { startTestCluster } from '../support/cluster.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../support/records.ts';

/** Tries each gateway on a new connection until one does not refuse, as a client that follows leaders would. */
export async function anywhere(cluster, action) {
  let result;
  await until(async () => {
    for (const gateway of cluster.gateways) {
      const wire = await gateway.connect().catch(() => undefined);
      result = wire && (await action(wire).catch(() => undefined));
      wire?.close();
      if (result !== undefined) return true;
    }
  });
  return result;
}

/** An idempotent producer on one partition of `t`. Each value's offset is its sequence. */
export function producerOn(cluster, partition: number) {
  const sent = [];
  async function send(value = `${partition}-${sent.length}`) {
    const batch = batchOf([value], { producerId: 1, producerEpoch: 0, baseSequence: sent.length });
    const offset = await anywhere(cluster, async (wire) => {
      const { errorCode, baseOffset } = await produce(wire, 't', partition, batch);
      return errorCode === ErrorCode.NONE ? baseOffset : undefined;
    });
    if (offset !== sent.length) throw new Error(`${value} got offset ${offset}`);
    sent.push(value);
  }
  return { sent, send, read: () => anywhere(cluster, (wire) => readValues(wire, 't', partition)) };
}

/** A cluster with the topic `t`, and a producer on each of its partitions. */
export async function startBusyCluster(t, count = 3, options = {}, ports = {}, configs = {}) {
  const cluster = await startTestCluster(t, count, options, ports);
  const topicId = await createTopic(cluster.gateways[0].wire, 't', 6, configs);
  const producers = Array.from({ length: 6 }, (_, partition) => producerOn(cluster, partition));
  const sendAll = () => Promise.all(producers.map(({ send }) => send()));
  async function checkAll() {
    for (const { read, sent } of producers) t.deepEqual(await read(), sent);
  }
  /** The first partition that a gateway leads. */
  async function ledBy({ wire }) {
    for (let partition = 0; ; partition++) {
      if ((await fetchOnce(wire, 't', partition % 6, 0)).errorCode === ErrorCode.NONE) return partition % 6;
    }
  }
  await sendAll();
  const countOf = (table) => cluster.database.sqlite.prepare(`select count(*) from ${table}`).pluck().get();
  return { ...cluster, topicId, producers, sendAll, checkAll, ledBy, countOf };
}
