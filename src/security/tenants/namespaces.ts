import type { Catalog } from '../../catalog/catalog.ts';
import { prefixOf } from '../../catalog/namespace-rules.ts';
import type { Topic, Topics } from '../../storage/topics.ts';
import type { Entries, Entry } from '../registry.ts';
import { readOutsiders } from './outsiders.ts';
import { settingsOf, topicDefaultsOf, type Settings } from './settings.ts';

export interface Namespace {
  readonly name: string;
  /** Tells it from an earlier one of the same name. */
  readonly id: string;
  settings: Settings;
  /** The ids of the topics under its name that are not its own, by name. None until they are read. */
  outsiders?: Map<string, string>;
}

/** The namespaces, in memory. Keeps the topics' defaults in step with them. */
export class Namespaces {
  /** Grows when a topic that was outside its namespace may be inside. */
  revision = 0;
  readonly #catalog: Pick<Catalog, 'outsidersOf'>;
  readonly #topics: Topics;
  readonly #all = new Map<string, Namespace>();
  readonly #unread = new Set<Namespace>();
  /** Outsiders that are being read, which follow the changes meanwhile. */
  readonly #partial = new Map<Map<string, string>, Namespace>();

  constructor(catalog: Pick<Catalog, 'outsidersOf'>, entries: Entries, topics: Topics) {
    this.#catalog = catalog;
    this.#topics = topics;
    entries.watch((name, entry) => this.#take(name, entry));
    topics.onChanged((topic) => this.#note(topic));
    topics.onDeleted((topic) => this.#note(topic));
  }

  get all(): ReadonlyMap<string, Namespace> {
    return this.#all;
  }

  /** Whether the topic of this name is in a namespace, or would be if it were created. */
  covers(topicName: string): boolean {
    return this.#around(topicName)?.outsiders?.has(topicName) === false;
  }

  /** The catalog answers in order, so what happens to these topics later is heard of later. */
  async readOutsiders(): Promise<void> {
    const read = async (namespace: Namespace): Promise<void> => {
      const outsiders = new Map<string, string>();
      this.#partial.set(outsiders, namespace);
      try {
        await readOutsiders(this.#catalog, namespace.name, ({ name, id }) => outsiders.set(name, id));
      } finally {
        this.#partial.delete(outsiders);
      }
      if (this.#unread.delete(namespace)) namespace.outsiders = outsiders;
      this.revision++;
    };
    await Promise.all(Array.from(this.#unread, read));
  }

  #around(topicName: string): Namespace | undefined {
    const prefix = prefixOf(topicName);
    return prefix === undefined ? undefined : this.#all.get(prefix);
  }

  #take(name: string, entry: Entry | undefined): void {
    const known = this.#all.get(name);
    if (!entry) this.#all.delete(name);
    else if (known && known.id === entry.id) known.settings = settingsOf(entry);
    else {
      const namespace = { name, id: entry.id!, settings: settingsOf(entry) };
      this.#all.set(name, namespace);
      this.#unread.add(namespace);
    }
    this.#topics.setNamespaceDefaults(name, entry && topicDefaultsOf(entry));
  }

  #note(topic: Topic): void {
    const around = this.#around(topic.name);
    this.#noteIn(around?.outsiders, topic);
    for (const [outsiders, namespace] of this.#partial) if (namespace === around) this.#noteIn(outsiders, topic);
  }

  #noteIn(outsiders: Map<string, string> | undefined, { id, name, namespace, deleted }: Topic): void {
    if (!deleted && namespace === undefined) outsiders?.set(name, id);
    // The news of a deletion may come after that of another topic with the same name.
    else if (outsiders?.get(name) === id && outsiders.delete(name)) this.revision++;
  }
}
