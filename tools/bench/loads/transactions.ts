import { Attribute } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { checkEndOffsets } from '../generator/checks.ts';
import { jsonEvents } from '../generator/events.ts';
import { createTopic, eventually, Isolation, readEndOffsets } from '../generator/topic.ts';
import { CONCURRENT_BACKOFF_MS, Transactor } from '../generator/transactor.ts';
import type { Load } from './load.ts';

const PRODUCERS = 8;
const PARTITIONS = 16;
const EACH = { requests: 2, partitions: 4, recordsPerBatch: 16 };
const BATCHES = EACH.requests * EACH.partitions;

export const transactionsLoad: Load = {
  name: 'transactions',
  kind: 'transactions',
  description:
    `${PRODUCERS} producers on the KIP-890 protocol, each running one transaction after another: ${EACH.requests} ` +
    `requests in turn give ${EACH.partitions} of ${PARTITIONS} partitions a batch of ${EACH.recordsPerBatch} JSON ` +
    'records, then comes the commit. Kafka answers a commit before it writes the markers. A write that arrives ' +
    `before they are done waits ${CONCURRENT_BACKOFF_MS} ms, in Kafka or in the producer, which holds down Kafka's ` +
    'rate and does not show in its commit latency.',
  target: 1.5,
  async open({ address }) {
    await createTopic(address, PARTITIONS);
    const producers = await Promise.all(
      Array.from({ length: PRODUCERS }, (_, index) => Transactor.open(address, `bench-${index}`)),
    );
    const batch = buildBatch(jsonEvents(EACH.recordsPerBatch, Date.now()), { attributes: Attribute.transactional });
    const ends = new Array<number>(PARTITIONS).fill(0);
    let begun = 0;

    /** Returns how long the commit took. */
    async function transact(producer: Transactor): Promise<number> {
      const first = begun++ * EACH.partitions;
      const partitions = Array.from({ length: EACH.partitions }, (_, index) => (first + index) % PARTITIONS);
      for (let request = 0; request < EACH.requests; request++) {
        await producer.write(batch, request * EACH.recordsPerBatch, partitions);
      }
      const startMs = performance.now();
      await producer.commit();
      // The marker takes an offset too.
      for (const partition of partitions) ends[partition]! += EACH.requests * EACH.recordsPerBatch + 1;
      return performance.now() - startMs;
    }

    return {
      async run({ seconds, sizeBytes }, tally) {
        const stopAtMs = performance.now() + seconds * 1000;
        const keepBusy = async (producer: Transactor) => {
          while (performance.now() < stopAtMs && tally.sizeBytes < sizeBytes) {
            tally.time(await transact(producer));
            tally.count(BATCHES * EACH.recordsPerBatch, BATCHES * batch.length);
          }
        };
        await Promise.all(producers.map(keepBusy));
      },
      verify: () =>
        eventually(async () => checkEndOffsets(await readEndOffsets(address, PARTITIONS, Isolation.committed), ends)),
      close: () => producers.forEach((producer) => producer.close()),
    };
  },
};
