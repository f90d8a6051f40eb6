import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../catalog/catalog.ts';
import { REGISTRY_KINDS, type ConfigOwner, type RegistryKind } from '../catalog/rows.ts';
import { EditQueue } from '../storage/config-edits.ts';

/** An entry without fields does not exist. */
export type Entry = Readonly<Record<string, string>>;

type Store = Pick<Catalog, 'configsOf' | 'configsOfKind' | 'replaceConfigs'>;

/** The entries of one kind, by name. All are in memory, so that a check never waits. */
export class Entries {
  /** Reads whatever else has to be in memory before a change counts as being in force. */
  afterRead: () => Promise<void> = () => Promise.resolve();
  readonly #catalog: Store;
  readonly #kind: RegistryKind;
  readonly #spread: () => Promise<void>;
  readonly #all = new Map<string, Entry>();
  readonly #listeners: ((name: string, entry: Entry | undefined) => void)[] = [];
  readonly #edits = new EditQueue();

  constructor(catalog: Store, kind: RegistryKind, spread: () => Promise<void>) {
    this.#catalog = catalog;
    this.#kind = kind;
    this.#spread = spread;
  }

  get all(): ReadonlyMap<string, Entry> {
    return this.#all;
  }

  /** Tells `listener` of each entry that is there now, and of every later change, whoever makes it. */
  watch(listener: (name: string, entry: Entry | undefined) => void): void {
    this.#listeners.push(listener);
    for (const [name, entry] of this.#all) listener(name, entry);
  }

  /**
   * `edit` may throw, and is called again if another gateway's edit gets in first. When this resolves, the change is
   * durable and in force here, and the other gateways have had a moment to learn of it.
   */
  async alter(name: string, edit: (current: Entry) => Entry): Promise<void> {
    await this.#edits.run(name, edit, {
      read: () => this.reload(name),
      write: (entry, expected) =>
        // A write that fails may have been committed all the same.
        this.#catalog.replaceConfigs({ kind: this.#kind, name }, entry, expected).finally(() => this.reload(name)),
    });
    await this.#spread();
  }

  /** The catalog answers in order, so nothing older follows. */
  async reload(name: string): Promise<Entry> {
    const entry = await this.#catalog.configsOf({ kind: this.#kind, name });
    this.#take(name, Object.keys(entry).length > 0 ? entry : undefined);
    await this.afterRead();
    return entry;
  }

  async load(): Promise<void> {
    const stored = new Map(await this.#catalog.configsOfKind(this.#kind));
    for (const name of new Set([...this.#all.keys(), ...stored.keys()])) this.#take(name, stored.get(name));
    await this.afterRead();
  }

  #take(name: string, entry: Entry | undefined): void {
    if (isDeepStrictEqual(entry, this.#all.get(name))) return;
    if (entry) this.#all.set(name, entry);
    else this.#all.delete(name);
    for (const listener of this.#listeners) listener(name, entry);
  }
}

/** Users, ACLs, quotas, tenants and namespaces. They are stored as configs are, so they reach every gateway and restore. */
export class Registry {
  /** Gives the other gateways of a cluster a moment to learn of a change. */
  spread: () => Promise<void> = () => Promise.resolve();
  readonly #kinds: Map<string, Entries>;

  constructor(catalog: Store) {
    this.#kinds = new Map(REGISTRY_KINDS.map((kind) => [kind, new Entries(catalog, kind, () => this.spread())]));
  }

  of(kind: RegistryKind): Entries {
    return this.#kinds.get(kind)!;
  }

  /** Must finish before any client is served. */
  async load(): Promise<void> {
    await Promise.all(Array.from(this.#kinds.values(), (entries) => entries.load()));
  }

  async reload({ kind, name }: ConfigOwner): Promise<void> {
    await this.#kinds.get(kind)?.reload(name);
  }
}
