import type { Topic, Topics } from '../../storage/topics.ts';
import { Pattern } from './pattern.ts';
import { TopicsPending } from './refusals.ts';
import { TopicTable, type TopicShape } from './topic-table.ts';

export type { TopicShape };
export type TopicSource = Pick<Topics, 'pages' | 'onChanged' | 'onDeleted'>;

/**
 * Every topic's name, id and size, for steps, which cannot wait for the catalog. It is read once, when the first
 * consumer group needs it, and follows each change from then on.
 */
export class TopicDirectory {
  /** Grows with each change. */
  version = 0;
  readonly #source: TopicSource;
  #table: TopicTable | undefined;
  /** A pattern is kept up to date for as long as a group holds it. */
  readonly #patterns = new Map<string, WeakRef<Pattern>>();
  readonly #collected = new FinalizationRegistry<string>(
    (source) => this.#patterns.get(source)?.deref() ?? this.#patterns.delete(source),
  );
  #loading: Promise<void> | undefined;
  /** The topics that changed during the load, which the listing may show as they were. */
  #changedMeanwhile: Set<Topic> | undefined;
  #isLoaded = false;

  constructor(source: TopicSource) {
    this.#source = source;
    source.onChanged((topic) => this.#follow(topic));
    source.onDeleted((topic) => this.#follow(topic));
  }

  get isLoaded(): boolean {
    return this.#isLoaded;
  }

  byName(name: string): TopicShape | undefined {
    return this.#table?.get('name', name);
  }

  byId(id: string): TopicShape | undefined {
    return this.#table?.get('id', id);
  }

  /** The patterns, with all their matches. Throws `TopicsPending` until they and the directory are complete. */
  require(sources: Iterable<string> = []): Map<string, Pattern> {
    if (!this.#isLoaded) throw new TopicsPending(() => (this.#loading ??= this.#load()));
    const patterns = new Map(Array.from(sources, (source) => [source, this.#pattern(source)]));
    const scans = [...patterns.values()].flatMap(({ scanning }) => scanning ?? []);
    if (scans.length > 0) throw new TopicsPending(() => Promise.all(scans).then(() => patterns));
    return patterns;
  }

  #pattern(source: string): Pattern {
    let pattern = this.#patterns.get(source)?.deref();
    if (!pattern) {
      pattern = new Pattern(source, this.#table!.names());
      this.#patterns.set(source, new WeakRef(pattern));
      this.#collected.register(pattern, source);
    }
    return pattern;
  }

  async #load(): Promise<void> {
    this.#changedMeanwhile = new Set();
    this.#table = new TopicTable();
    try {
      for await (const page of this.#source.pages()) for (const topic of page) this.#apply(topic);
      for (const topic of this.#changedMeanwhile) this.#apply(topic);
      this.#isLoaded = true;
    } finally {
      this.#loading = this.#changedMeanwhile = undefined;
    }
  }

  #follow(topic: Topic): void {
    if (this.#isLoaded) this.#apply(topic);
    else this.#changedMeanwhile?.add(topic);
  }

  #apply({ id, name, partitionCount, deleted }: TopicShape & { deleted?: boolean }): void {
    const known = this.byName(name);
    if (deleted) {
      if (known?.id !== id) return;
      this.#table!.delete(name);
      for (const pattern of this.#patterns.values()) pattern.deref()?.names.delete(name);
    } else {
      if (known?.id === id && known.partitionCount >= partitionCount) return;
      this.#table!.set({ id, name, partitionCount });
      if (!known) for (const pattern of this.#patterns.values()) pattern.deref()?.consider(name);
    }
    this.version++;
  }
}
