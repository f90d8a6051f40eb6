import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Machine } from '../machine/machine.ts';
import type { Bucket } from '../world/bucket.ts';
import type { World } from '../world/world.ts';

/** Objects of someone else's, some of them under Varve's own folders. */
export const FOREIGN_KEYS = ['notes.txt', 'segments/000000000001-0123456789abcdef.segment', 'segments/index.html'];

const COUNTED = { seal: 'seals', rewrite: 'rewrites', checkpoint: 'checkpoints' };

/** Watches every removal from a disk or the bucket: no copy goes until the one that replaces it is stored and recorded. */
export class Custody {
  /** The machine whose catalog says what is needed. There is none between the loss of a disk and its restore. */
  owner: Machine | undefined;
  /** Is told just after each manifest and deletion, and whether it does away with records or state. */
  onChange: (isDropping: boolean) => void = () => {};
  /** Files that the simulation has damaged, which need not equal their copies. */
  readonly rotten = new Set<string>();
  readonly #authors = new Map<string, Machine>();
  /** When each key first was a stored manifest's, or was named in one. */
  readonly #namedAt = new Map<string, number>();
  readonly #retiredAtMs = new Map<string, number>();
  readonly #world: World;
  readonly #bucket: Bucket;

  constructor(world: World, bucket: Bucket) {
    this.#world = world;
    this.#bucket = bucket;
  }

  onStored(machine: Machine, key: string): void {
    this.#authors.set(key, machine);
    if (!key.startsWith('manifests/')) return;
    const text = gunzipSync(this.#bucket.objects.get(key)!).toString();
    for (const named of [key, ...(text.match(/segments\/[\w.-]+/g) ?? [])]) {
      if (!this.#namedAt.has(named)) this.#namedAt.set(named, this.#world.next());
    }
    const { changes } = JSON.parse(text);
    for (const retired of changes.flatMap(({ type, keys }) => (type === 'retire' ? keys : []))) {
      if (!this.#retiredAtMs.has(retired)) this.#retiredAtMs.set(retired, this.#world.clock.now());
    }
    for (const { type } of changes) if (type in COUNTED) this.#world.count(COUNTED[type]);
    this.#world.count('manifests');
    this.onChange(changes.some(({ type }) => /^(topic|topic-deleted|trim)$/.test(type)));
  }

  /** Whether only a catalog that has been replaced knows this key. Varve deletes no key that it has not recorded. */
  isOrphan(key: string): boolean {
    return (this.#namedAt.get(key) ?? Infinity) > this.#authors.get(key)!.deposedAt;
  }

  beforeRemoval(machine: Machine, path: string): void {
    if (machine !== this.owner || !path.endsWith('.segment')) return;
    const [key] = machine.neededKeys('local = 1 and id = ?', parseInt(basename(path)));
    if (key === undefined) return;
    this.#world.count('evictions');
    this.#check(() => {
      assert(key && this.#namedAt.has(key), `${path} is removed before a manifest names its copy`);
      const isSame = this.#bucket.objects.get(key)?.equals(machine.disk.find(path).content);
      assert(isSame || this.rotten.has(path) || this.#world.hasLastingDamage, `${path} is removed, but ${key} differs`);
    });
  }

  beforeDeletion(machine: Machine, key: string): void {
    this.#world.count('objects deleted');
    this.#check(() => {
      assert(!FOREIGN_KEYS.includes(key), `${key} is deleted, but is not Varve's`);
      assert(!this.owner?.neededKeys('key = ?', key).length, `${key} is deleted, but holds records`);
      const waitedMs = this.#world.clock.now() - this.#retiredAtMs.get(key)!;
      const isDue =
        waitedMs >= machine.setup.options.deleteDelay || key.startsWith('claims/') || !this.#authors.has(key);
      assert(isDue, `${key} is deleted before the intent has been in a manifest for long enough`);
    });
    queueMicrotask(() => this.onChange(false));
  }

  #check(check: () => void): void {
    try {
      check();
    } catch (error) {
      this.#world.fail(error);
    }
  }
}
