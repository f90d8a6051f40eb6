import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { Attribute, batchEndOffset, computeBatchCrc, splitBatches } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { errorName } from '../../../src/protocol/errors.ts';
import { ListOffsets, Produce } from '../../../src/protocol/generated/messages.ts';
import { Transactor } from '../../gateway/transactions/support.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { createTopic, fetchOnce, produce, recordsIn } from '../../support/records.ts';

export const ROUND_MS = 15_000;

/** A broker on a fake clock with one topic, `t`, which is created if it is given configs, and whose rewriter can be run to rest. */
export async function startRig(t, configs, { partitions = 1, options = {}, ports = {}, dataDir = undefined } = {}) {
  const clock = new FakeClock();
  dataDir ??= await temporaryFolder(t);
  const counts = { rewrites: 0 };
  async function openCatalog(path) {
    const catalog = await (ports.openCatalog ?? openSqliteCatalog)(path);
    const get = (_, name) =>
      catalog[name] &&
      (async (...args) => {
        if (name === 'commitRewrite') counts.rewrites++;
        return catalog[name](...args);
      });
    return new Proxy(catalog, { get });
  }

  const rig = {
    clock,
    counts,
    broker: undefined,
    wire: undefined,
    async restart() {
      await rig.broker?.stop();
      rig.broker = await startTestBroker(t, { ...options, dataDir }, { ...ports, clock, openCatalog });
      rig.wire = await rig.broker.connect();
    },
    /** Records are `key=value`, or `key` alone for a tombstone. */
    batch(records, batchOptions = {}) {
      const parsed = records.map((text) => text.split('=').map((part) => Buffer.from(part)));
      return buildBatch(
        parsed.map(([key, value]) => ({ key, value, timestamp: clock.now() })),
        batchOptions,
      );
    },
    async send(records, partition = 0, batchOptions = {}) {
      const { errorCode, baseOffset } = await produce(rig.wire, 't', partition, rig.batch(records, batchOptions));
      if (errorCode) throw new Error(errorName(errorCode));
      return baseOffset;
    },
    /** Seals, then lets rounds run until one has changed nothing. */
    async settle(evict = false) {
      await rig.broker.offload({ evict });
      for (let before = -1; before !== counts.rewrites;) {
        before = counts.rewrites;
        clock.advance(ROUND_MS);
        await rig.broker.rewritten();
      }
    },
    async offsetAt(timestamp, partitionIndex = 0, name = 't') {
      const topics = [{ name, partitions: [{ partitionIndex, timestamp }] }];
      return (await rig.wire.call(ListOffsets, 8, { replicaId: -1, topics })).topics[0].partitions[0].offset;
    },
    /** Reads as a consumer does, stepping over what is gone. Gives `offset:key=value`. */
    async read(partition = 0, from = undefined, maxBytes = undefined) {
      const seen = [];
      for (let next = from ?? (await rig.offsetAt(-2, partition)); ;) {
        const { errorCode, records, highWatermark } = await fetchOnce(rig.wire, 't', partition, next, maxBytes);
        if (errorCode) throw new Error(errorName(errorCode));
        if (next >= highWatermark) return seen;
        const batches = [...splitBatches(records)];
        if (batches.some((batch) => computeBatchCrc(batch) !== batch.readUInt32BE(17))) throw new Error('a bad CRC');
        for (const { offset, key, value } of recordsIn(records)) {
          if (offset >= next) seen.push(`${offset}:${key}${value === undefined ? '' : `=${value}`}`);
        }
        next = batchEndOffset(batches.at(-1));
      }
    },
  };
  await rig.restart();
  if (configs) await createTopic(rig.wire, 't', partitions, configs);
  return rig;
}

/** A transactional producer of keyed records, whose value repeats the key. */
export async function startWriter(rig, transactionalId) {
  const transactor = await Transactor.start(rig.wire, 'KIP-890', transactionalId);
  const writer = {
    open: [],
    async send(key, value) {
      const options = { ...transactor.sender, attributes: Attribute.transactional, baseSequence: writer.open.length };
      const topicData = [
        { name: 't', partitionData: [{ index: 0, records: rig.batch([`${key}=${key}${value}`], options) }] },
      ];
      const reply = await rig.wire.call(Produce, 12, { transactionalId, acks: -1, timeoutMs: 30_000, topicData });
      const { errorCode, baseOffset } = reply.responses[0].partitionResponses[0];
      if (errorCode) throw new Error(`error ${errorCode}`);
      writer.open.push({ key, value: key + value, offset: baseOffset });
    },
    /** Returns the records that it commits. */
    async end(commits) {
      transactor.wire = rig.wire;
      const error = writer.open.length > 0 ? await transactor.end(commits) : 'NONE';
      if (error !== 'NONE') throw new Error(error);
      return writer.open.splice(0).filter(() => commits);
    },
  };
  return writer;
}
