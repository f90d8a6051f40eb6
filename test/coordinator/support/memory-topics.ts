import { randomUuid } from '../../../src/protocol/uuid.ts';
import { topicSettings } from '../../../src/storage/topic-config.ts';
import type { Topic } from '../../../src/storage/topics.ts';

export class MemoryTopics {
  readonly live = new Map<string, Topic>();
  readonly #listeners: ((topic: Topic) => void)[] = [];
  readonly #changeListeners: ((topic: Topic) => void)[] = [];
  listingCount = 0;

  async *pages(): AsyncGenerator<Topic[]> {
    this.listingCount++;
    yield [...this.live.values()];
  }

  async byName(name: string): Promise<Topic | undefined> {
    return this.live.get(name);
  }

  async byId(id: string): Promise<Topic | undefined> {
    return [...this.live.values()].find((topic) => topic.id === id);
  }

  onDeleted(listener: (topic: Topic) => void): void {
    this.#listeners.push(listener);
  }

  onChanged(listener: (topic: Topic) => void): void {
    this.#changeListeners.push(listener);
  }

  /** Replaces a topic of the same name without telling of its deletion, as a crash would. */
  create(name: string, partitionCount = 4): Topic {
    const fixed = { configs: {}, settings: topicSettings({}), internal: false, deleted: false };
    const topic = { id: randomUuid(), name, partitionCount, ...fixed };
    this.live.set(name, topic);
    this.grow(topic, partitionCount);
    return topic;
  }

  grow(topic: Topic, partitionCount: number): void {
    topic.partitionCount = partitionCount;
    for (const listener of this.#changeListeners) listener(topic);
  }

  delete(topic: Topic): void {
    topic.deleted = true;
    this.live.delete(topic.name);
    for (const listener of this.#listeners) listener(topic);
  }
}
