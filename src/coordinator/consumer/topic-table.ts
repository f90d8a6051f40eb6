import { randomInt } from 'node:crypto';
import type { Topic } from '../../storage/topics.ts';

export type TopicShape = Readonly<Pick<Topic, 'id' | 'name' | 'partitionCount'>>;

/** So many that a million topics make short chains. They never grow, so nothing is ever moved. */
const BUCKETS = 2 ** 18;
const SLAB_BITS = 16;
/** Records take whole units, and an address counts those. Address 0 stands for none. */
const UNIT_BYTES = 8;
/** A record: the next address in each of its two chains, its partition count or 0 if it is free, and then these. */
const At = { name: 0, id: 4, partitionCount: 8, nameLength: 12, idLength: 13, text: 14 } as const;

type Key = 'name' | 'id';

const unitsOf = (textLength: number): number => Math.ceil((At.text + textLength) / UNIT_BYTES);
const startOf = (address: number): number => (address & (2 ** SLAB_BITS - 1)) * UNIT_BYTES;

/** Topics by name and by id, packed outside the heap: a third of the memory of two Maps, and no pause to grow. */
export class TopicTable {
  readonly #heads = { name: new Uint32Array(BUCKETS), id: new Uint32Array(BUCKETS) };
  readonly #slabs: Buffer[] = [];
  /** By their size in units. */
  readonly #free: number[][] = [];
  /** Keeps clients from choosing names that share a chain. */
  readonly #seed = randomInt(2 ** 31);
  #end = 1;

  get(key: Key, value: string): TopicShape | undefined {
    const address = this.#find(key, value);
    if (address === 0) return undefined;
    const partitionCount = this.#word(address, At.partitionCount);
    return { id: this.#text(address, 'id'), name: this.#text(address, 'name'), partitionCount };
  }

  /** It takes the place of one with the same name. */
  set({ id, name, partitionCount }: TopicShape): void {
    this.delete(name);
    const address = this.#allocate(unitsOf(name.length + id.length));
    const [slab, start] = [this.#slabOf(address), startOf(address)];
    slab.writeUInt32LE(partitionCount, start + At.partitionCount);
    slab[start + At.nameLength] = name.length;
    slab[start + At.idLength] = id.length;
    slab.write(name + id, start + At.text, 'latin1');
    this.#link(address, 'name', name);
    this.#link(address, 'id', id);
  }

  delete(name: string): void {
    const address = this.#find('name', name);
    if (address === 0) return;
    for (const key of ['name', 'id'] as const) {
      const [heads, bucket] = [this.#heads[key], this.#bucketOf(this.#text(address, key))];
      const next = this.#word(address, At[key]);
      let before = heads[bucket]!;
      if (before === address) heads[bucket] = next;
      else {
        while (this.#word(before, At[key]) !== address) before = this.#word(before, At[key]);
        this.#setWord(before, At[key], next);
      }
    }
    this.#setWord(address, At.partitionCount, 0);
    (this.#free[this.#unitsAt(address)] ??= []).push(address);
  }

  /** It may be changed meanwhile. A name that is there throughout comes once. */
  *names(): Generator<string> {
    for (let address = 1; address < this.#end;) {
      if (this.#word(address, At.partitionCount) > 0) yield this.#text(address, 'name');
      address = this.#after(address, this.#unitsAt(address));
    }
  }

  #find(key: Key, value: string): number {
    let address = this.#heads[key][this.#bucketOf(value)]!;
    while (address !== 0 && this.#text(address, key) !== value) address = this.#word(address, At[key]);
    return address;
  }

  #link(address: number, key: Key, value: string): void {
    const bucket = this.#bucketOf(value);
    this.#setWord(address, At[key], this.#heads[key][bucket]!);
    this.#heads[key][bucket] = address;
  }

  #allocate(units: number): number {
    const free = this.#free[units]?.pop();
    if (free !== undefined) return free;
    const address = this.#end;
    this.#end = this.#after(address, units);
    this.#slabs[address >>> SLAB_BITS] ??= Buffer.alloc(2 ** SLAB_BITS * UNIT_BYTES);
    return address;
  }

  /** Where the next record starts: in the next slab, unless the largest would fit this one. */
  #after(address: number, units: number): number {
    const slab = (address + units + unitsOf(2 * 255)) >>> SLAB_BITS;
    return Math.max(address + units, slab << SLAB_BITS);
  }

  #bucketOf(text: string): number {
    let hash = this.#seed;
    for (let at = 0; at < text.length; at++) {
      hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash & (BUCKETS - 1);
  }

  #slabOf(address: number): Buffer {
    return this.#slabs[address >>> SLAB_BITS]!;
  }

  #word(address: number, at: number): number {
    return this.#slabOf(address).readUInt32LE(startOf(address) + at);
  }

  #setWord(address: number, at: number, value: number): void {
    this.#slabOf(address).writeUInt32LE(value, startOf(address) + at);
  }

  #unitsAt(address: number): number {
    const [slab, start] = [this.#slabOf(address), startOf(address)];
    return unitsOf(slab[start + At.nameLength]! + slab[start + At.idLength]!);
  }

  #text(address: number, key: Key): string {
    const [slab, start] = [this.#slabOf(address), startOf(address)];
    const nameEnd = start + At.text + slab[start + At.nameLength]!;
    if (key === 'name') return slab.toString('latin1', start + At.text, nameEnd);
    return slab.toString('latin1', nameEnd, nameEnd + slab[start + At.idLength]!);
  }
}
