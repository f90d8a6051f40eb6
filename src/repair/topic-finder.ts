import type { Catalog } from '../catalog/catalog.ts';
import type { TopicRow } from '../catalog/rows.ts';
import { partitionFor } from '../protocol/partition-for.ts';
import { isControl } from '../protocol/control-batch.ts';
import { KafkaError } from '../protocol/errors.ts';
import { RecordCursor } from '../protocol/record-cursor.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../storage/internal-topics.ts';
import { topicNameFault } from '../storage/topic-name.ts';
import { Topics, type Topic, type TopicSpec } from '../storage/topics.ts';

/** Beyond this, a partition's number is taken for damage. */
const MAX_PARTITIONS = 1_000_000;
/** Whatever the broker's defaults are, nothing expires or is compacted before a person has looked. */
const KEEP_ALL = { 'cleanup.policy': 'delete', 'retention.ms': '-1', 'retention.bytes': '-1' };

/** An internal topic's key is a record type, and then the id whose hash chose the partition. */
function internalSpecOf(batch: Buffer, partition: number): TopicSpec | undefined {
  let key: Buffer | null;
  try {
    const record = new RecordCursor(batch);
    key = !isControl(batch) && record.next() ? record.key : null;
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return undefined;
  }
  if (!key || key.length < 4 || key.readUInt16BE(0) > 16) return undefined;
  const end = 4 + key.readUInt16BE(2);
  if (end > key.length || partitionFor(key.toString('utf8', 4, end), OFFSETS_TOPIC.partitionCount) !== partition) {
    return undefined;
  }
  return key.readUInt16BE(0) === 0 && end === key.length ? TRANSACTIONS_TOPIC : OFFSETS_TOPIC;
}

/** Gives every record a topic, also where the catalog has lost it. */
export class TopicFinder {
  readonly notes: string[] = [];
  readonly #catalog: Catalog;
  readonly #topics: Topics;
  readonly #carved: Map<string, TopicRow>;
  readonly #deleted: Set<string>;
  readonly #found = new Map<string, Topic>();

  constructor(catalog: Catalog, carved: TopicRow[], deleted: Set<string>) {
    this.#catalog = catalog;
    this.#topics = new Topics(catalog);
    this.#carved = new Map(carved.filter(({ name }) => !topicNameFault(name)).map((row) => [row.id, row]));
    this.#deleted = deleted;
  }

  /** Returns a test of whether a partition is likely to have existed. */
  async knownPartitions(alsoIds: Set<string>): Promise<(topicId: string, partition: number) => boolean> {
    const rows = [...this.#carved.values(), ...(await this.#catalog.allTopics())];
    const ids = new Set([...rows.map(({ id }) => id), ...this.#deleted, ...alsoIds]);
    const counts = new Map(rows.map(({ id, partitionCount }) => [id, partitionCount]));
    return (id, partition) => ids.has(id) && partition >= 0 && partition < (counts.get(id) ?? MAX_PARTITIONS);
  }

  /** For a topic that the archive once had. A checkpoint does not tell of those that were deleted before it. */
  async noteArchived(id: string): Promise<void> {
    if (!(await this.#topics.byId(id))) this.#deleted.add(id);
  }

  /** Nothing for a deleted topic. `sample` is one of the partition's batches. */
  async find(id: string, partition: number, sample: Buffer | undefined): Promise<Topic | undefined> {
    if (this.#deleted.has(id)) return undefined;
    let topic = this.#found.get(id) ?? (await this.#topics.byId(id));
    if (!topic && (await this.#catalog.wasTopicDeleted(id))) return void this.#deleted.add(id);
    topic ??= await this.#create(id, sample && internalSpecOf(sample, partition));
    if (partition >= topic.partitionCount) await this.#topics.grow(topic, partition + 1);
    this.#found.set(id, topic);
    return topic;
  }

  async #create(id: string, guessed: TopicSpec | undefined): Promise<Topic> {
    const spec = this.#carved.get(id) ?? guessed;
    if (!spec || (await this.#catalog.createTopic({ ...spec, id })).id !== id) {
      const name = `recovered-${id}`;
      await this.#catalog.createTopic({ id, name, partitionCount: spec?.partitionCount ?? 1, configs: KEEP_ALL });
      const what = spec ? `Another topic has the name ${spec.name}` : `The name and the configs of a topic are lost`;
      this.notes.push(`${what}, so its records are in the topic ${name}.`);
    }
    return (await this.#topics.byId(id))!;
  }
}
