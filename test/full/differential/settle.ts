// Waits for what a broker finishes after it has replied.
import { randomUUID } from 'node:crypto';
import * as api from '../../../src/protocol/generated/messages.ts';
import { poll, type Side } from './side.ts';
import { errorCodesIn } from './tree.ts';

export const TOPIC_RESOURCE = 2;

/** Makes a broker load its coordinators, and uses up producer id 0, which replies also give for none. */
export async function warmUp(side: Side) {
  const key = randomUUID();
  const probes = [
    () => side.call(api.FindCoordinator, 3, { key, keyType: 0 }),
    () => side.call(api.FindCoordinator, 3, { key, keyType: 1 }),
    () => side.call(api.InitProducerId, 4, { transactionalId: null }),
  ];
  for (const probe of probes) await poll('the coordinators', async () => errorCodesIn(await probe()).length === 0);
  // Enough names to reach each of a coordinator's partitions.
  const names = Array.from({ length: 200 }, (_, index) => `${key}${index}`);
  await poll('the coordinators to load', async () => {
    const groups = await side.call(api.DescribeGroups, 5, { groups: names });
    const transactions = await side.call(api.DescribeTransactions, 0, { transactionalIds: names });
    return errorCodesIn([groups, transactions]).every((code) => code < 14 || code > 16);
  });
}

/**
 * Kafka's controller replies before its broker has heard of a change, and the broker shows the change in Metadata before
 * its logs and coordinators have it. It applies changes in turn, though. So once a later change shows, the first has been
 * taken up, and once one made after that shows, the first is applied everywhere.
 */
export class MetadataBarrier {
  readonly topic = `barrier-${randomUUID()}`;
  readonly #kafka: Side;
  #changes = 0;

  constructor(kafka: Side) {
    this.#kafka = kafka;
  }

  async pass() {
    if (this.#changes === 0) {
      const topics = [{ name: this.topic, numPartitions: 1, replicationFactor: 1 }];
      await this.#kafka.call(api.CreateTopics, 7, { topics, timeoutMs: 30_000 });
    }
    await this.#change();
    await this.#change();
  }

  async #change() {
    const resource = { resourceType: TOPIC_RESOURCE, resourceName: this.topic };
    const [name, value] = ['retention.bytes', `${++this.#changes}`];
    await this.#kafka.call(api.IncrementalAlterConfigs, 1, {
      resources: [{ ...resource, configs: [{ name, value }] }],
    });
    await poll("Kafka's metadata", async () => {
      const resources = [{ ...resource, configurationKeys: [name] }];
      const { results } = await this.#kafka.call(api.DescribeConfigs, 4, { resources });
      return results[0].configs[0]?.value === value;
    });
  }
}

/** A transaction's markers are written after the reply that ends it. */
export async function markersWritten(side: Side, transactionalId: string) {
  await poll(`${side.name}'s markers`, async () => {
    const { transactionStates } = await side.call(api.DescribeTransactions, 0, { transactionalIds: [transactionalId] });
    return !transactionStates[0].transactionState.startsWith('Prepare');
  });
}
