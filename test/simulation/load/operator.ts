// Creates, changes, trims and deletes topics, and runs `offload`.
import assert from 'node:assert/strict';
import * as api from '../../../src/protocol/generated/messages.ts';
import { TOMBSTONE_RETENTION_MS, type Fact, type Topic } from '../model/history.ts';
import { SETTING } from '../model/survey.ts';
import type { Site } from '../story/site.ts';
import type { Clients, Target } from './client.ts';

const MAX_TOPICS = 3;
const COMPACTED = { 'min.cleanable.dirty.ratio': 0.1, 'delete.retention.ms': TOMBSTONE_RETENTION_MS };
const KINDS = [
  {},
  {},
  { 'cleanup.policy': 'compact', ...COMPACTED },
  { 'cleanup.policy': 'compact', ...COMPACTED },
  { 'cleanup.policy': 'compact,delete', 'retention.ms': 12_000, ...COMPACTED },
  { 'retention.ms': 6000 },
  { 'retention.bytes': 3000 },
];

function newSetting(moment: number) {
  return { askedAt: moment, value: String(2_000_000 + moment) };
}

export class Operator {
  readonly #clients: Clients;

  constructor(clients: Clients) {
    this.#clients = clients;
  }

  run(): Promise<void> {
    const clients = this.#clients;
    return clients.repeat(900, async () => {
      const target = clients.target();
      const room = MAX_TOPICS - clients.liveTopics.length;
      if (!target) return this.#create();
      const steps = {
        create: () => this.#create(),
        delete: () => this.#delete(target[0]),
        trim: () => this.#trim(target),
        configure: () => this.#configure(target[0]),
        offload: () => offload(clients.site),
      };
      await steps[clients.world.dice.weighted({ create: 4 * room, delete: 1, trim: 2, configure: 1, offload: 3 })]();
    });
  }

  async #create(): Promise<void> {
    const { world, site } = this.#clients;
    const creation = newSetting(world.next());
    const configs = { ...world.dice.oneOf(KINDS), [SETTING]: creation.value };
    const partitions = Array.from({ length: 1 + world.dice.below(2) }, (_, index) => {
      return { index, batches: new Map(), trims: [], endOffset: 0 };
    });
    const topic: Topic = {
      ...{ name: `topic-${creation.askedAt}`, creation, partitions, settings: [creation], offsets: new Map() },
      isCompacted: 'cleanup.policy' in configs,
      retentionMs: configs['retention.ms'] ?? Infinity,
      retentionBytes: configs['retention.bytes'] ?? Infinity,
    };
    site.history.topics.push(topic);
    const listed = Object.entries(configs).map(([name, value]) => ({ name, value: String(value) }));
    const topics = [{ name: topic.name, numPartitions: partitions.length, replicationFactor: 1, configs: listed }];
    await this.#ask(creation, api.CreateTopics, 7, { topics }, (reply) => reply.topics[0], 'TOPIC_ALREADY_EXISTS');
  }

  async #delete(topic: Topic): Promise<void> {
    const { name } = topic;
    const deletion: Fact = (topic.deletion = { askedAt: this.#clients.world.next() });
    const resultOf = (reply) => reply.responses[0];
    await this.#ask(deletion, api.DeleteTopics, 5, { topicNames: [name] }, resultOf, 'UNKNOWN_TOPIC_OR_PARTITION');
    const gateway = deletion.knownAt ? await this.#clients.site.gateway() : undefined;
    const reply = await gateway?.call(api.Metadata, 12, { topics: [{ name }] });
    assert(reply?.topics[0].errorCode !== 0, `The deleted topic ${name} is still served`);
  }

  async #trim([topic, partition]: Target): Promise<void> {
    const { world } = this.#clients;
    if (topic.isCompacted && topic.retentionMs === Infinity) return;
    const trim = { askedAt: world.next(), offset: world.dice.below(partition.endOffset + 1) };
    partition.trims.push(trim);
    const topics = [{ name: topic.name, partitions: [{ partitionIndex: partition.index, offset: trim.offset }] }];
    await this.#ask(trim, api.DeleteRecords, 2, { topics }, (reply) => reply.topics[0].partitions[0]);
  }

  #configure(topic: Topic): Promise<void> {
    const write = newSetting(this.#clients.world.next());
    topic.settings.push(write);
    const configs = [{ name: SETTING, configOperation: 0, value: write.value }];
    const resources = [{ resourceType: 2, resourceName: topic.name, configs }];
    return this.#ask(write, api.IncrementalAlterConfigs, 1, { resources }, (reply) => reply.responses[0]);
  }

  /** `doneBefore` is the error that tells a retry that an earlier try has worked. */
  async #ask(
    fact: Fact,
    called,
    version: number,
    request: object,
    resultOf: (reply) => { errorCode: number },
    doneBefore = '',
  ) {
    const clients = this.#clients;
    let tries = 0;
    const error = await clients.insist(async (gateway) => {
      tries++;
      const reply = await gateway.call(called, version, { ...request, timeoutMs: 5000 });
      return reply ? resultOf(reply).errorCode : undefined;
    });
    if (!(error === doneBefore && tries > 1) && !clients.succeeded(called.name, error)) return;
    fact.knownAt ??= clients.world.next();
    clients.world.count(called.name);
  }
}

export async function offload(site: Site): Promise<boolean> {
  const gateway = await site.gateway();
  const askedAt = site.world.next();
  if (!(await gateway?.offload(site.world.dice.chance(0.6)))) return false;
  site.history.archivedAt = Math.max(site.history.archivedAt, askedAt);
  site.world.happened('offload');
  return true;
}
