import { isOfCheckpoint } from '../../catalog/manifest-format.ts';
import type { ReadManifest } from '../../catalog/rows.ts';
import { isLoss, VarveError } from '../../system/errors.ts';
import { groupBy } from '../../system/group-by.ts';
import { highestClaim, keyPrefix, listNumbered, MANIFESTS, type NumberedObject } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { readManifest } from './read-manifest.ts';

const READ_AHEAD_COUNT = 32;
/** As stored. They inflate about tenfold. */
const READ_AHEAD_BYTES = 2 * 1024 * 1024;

/** The manifest that a reader has applied last. */
export interface Link {
  sequence: number;
  hash: string;
}

/** The manifests do not lead on from where the reader is, which it can mend only by starting over. */
export class ChainBroken extends VarveError {}

/** An archive's history as one listing shows it: the manifests that lead to its newest. */
export class Chain {
  readonly head: ReadManifest;
  readonly #store: ObjectStore;
  readonly #bySequence: Map<number, NumberedObject[]>;

  /**
   * Ends at the newest manifest of the newest claim, or at `headKey`. Only sequences from `from` on are listed, and
   * nothing is returned if there is none.
   */
  static async open(store: ObjectStore, { from = 0, headKey = '' } = {}): Promise<Chain | undefined> {
    const objects = await listNumbered(store, MANIFESTS, from);
    const claim = highestClaim(objects);
    const last = objects.findLast((each) => (headKey ? each.key === headKey : each.claim === claim));
    if (!last && headKey) throw new VarveError('missing', `The archive has no manifest ${headKey}.`);
    if (!last) return undefined;
    const heads = headKey ? [last] : objects.filter((each) => each.claim === claim && each.number === last.number);
    const [head, ...others] = await readAll(store, heads, objects);
    const rival = others.find(({ hash }) => hash !== head!.hash);
    if (!rival)
      return new Chain(
        store,
        head!,
        objects.filter((each) => each.claim <= last.claim),
      );
    const fork = `Two brokers wrote to the archive, and it ends in both ${head!.key} and ${rival.key}.`;
    throw new VarveError(
      'usage',
      `${fork} Choose one with "varve restore --manifest KEY"; --dry-run shows what each holds.`,
    );
  }

  private constructor(store: ObjectStore, head: ReadManifest, objects: NumberedObject[]) {
    this.#store = store;
    this.head = head;
    const upToHead = objects.filter(({ number }) => number <= head.sequence);
    this.#bySequence = groupBy(upToHead, ({ number }) => number);
  }

  /** Whether its writer archived all that it had acknowledged, and has not started since. */
  get isClosed(): boolean {
    return this.head.changes.findLast(({ type }) => type === 'started' || type === 'stopped')?.type === 'stopped';
  }

  /** The keys that the listing shows up to the head. */
  get keys(): string[] {
    return [...this.#bySequence.values()].flat().map(({ key }) => key);
  }

  /** Yields what brings a catalog to the head: one that is at `after`, or else an empty one. */
  async *manifests(after?: Link): AsyncGenerator<ReadManifest> {
    const first = after ? after.sequence + 1 : this.head.base;
    const chosen = await this.#choose(first);
    const reading: Promise<ReadManifest>[] = [];
    let parent = after?.hash;
    let loadsCheckpoint = !after;
    for (let at = 0, next = 0, aheadBytes = 0; at < chosen.length; aheadBytes -= chosen[at++]!.sizeBytes) {
      for (; next < chosen.length && next - at < READ_AHEAD_COUNT && aheadBytes < READ_AHEAD_BYTES; next++) {
        reading.push(readAll(this.#store, [chosen[next]!], chosen).then(([manifest]) => manifest!));
        reading.at(-1)!.catch(() => {}); // Its failure is met in its turn.
        aheadBytes += chosen[next]!.sizeBytes;
      }
      const manifest = await reading.shift()!;
      if (parent !== undefined && manifest.parent !== parent) {
        throw new ChainBroken('damaged', `The manifest ${manifest.key} does not follow from the one before it.`);
      }
      parent = manifest.hash;
      // Any checkpoint but the one that it starts from repeats what the catalog holds.
      loadsCheckpoint &&= manifest.changes.every(isOfCheckpoint);
      yield loadsCheckpoint
        ? manifest
        : { ...manifest, changes: manifest.changes.filter((each) => !isOfCheckpoint(each)) };
      loadsCheckpoint &&= manifest.changes.at(-1)?.type !== 'checkpoint-end';
    }
    if (parent !== this.head.hash) throw new ChainBroken('damaged', `The archive no longer ends where it did.`);
  }

  /** Retries and ousted writers leave several objects of one sequence. The child says which is its parent. */
  async #choose(first: number): Promise<NumberedObject[]> {
    const chosen: NumberedObject[] = [];
    for (let sequence = this.head.sequence; sequence >= first; sequence--) {
      let objects = this.#bySequence.get(sequence) ?? [];
      if (objects.length > 1) {
        const child = chosen.at(-1);
        const hash = child ? (await readManifest(this.#store, child)).parent : this.head.hash;
        const { key } = (await readAll(this.#store, objects, [])).find((each) => each.hash === hash) ?? {};
        objects = objects.filter((each) => each.key === key);
      }
      if (objects.length === 0) {
        const lack = `The archive lacks the manifest ${keyPrefix(MANIFESTS, sequence)}.`;
        throw new ChainBroken('missing', `${lack}${advice([...this.#bySequence.values()].flat(), sequence)}`);
      }
      chosen.push(objects[0]!);
    }
    return chosen.reverse();
  }
}

function advice(listed: NumberedObject[], sequence: number): string {
  const earlier = listed.findLast(({ number }) => number < sequence);
  return earlier
    ? ` Put back a whole copy, or give up all from there on with "varve restore --manifest ${earlier.key}".`
    : '';
}

/** Reads objects of one sequence. A repeat stands in for one that is damaged, so only the loss of all is a failure. */
async function readAll(
  store: ObjectStore,
  objects: NumberedObject[],
  listed: NumberedObject[],
): Promise<ReadManifest[]> {
  const results = await Promise.allSettled(objects.map((object) => readManifest(store, object)));
  const manifests = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  for (const result of results) {
    if (result.status === 'fulfilled') continue;
    const error: unknown = result.reason;
    if (!isLoss(error)) throw error;
    if (manifests.length === 0) throw new VarveError(error.kind, error.message + advice(listed, objects[0]!.number));
  }
  return manifests;
}
