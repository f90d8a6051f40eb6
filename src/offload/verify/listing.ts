import { keyPrefix, SEGMENTS } from '../object-keys.ts';
import type { ObjectStore, StoredObject } from '../object-store.ts';

/** A folder is read whole for each page, so pages are large. */
const OBJECTS_PER_PAGE = 50_000;

/** Walks the archive's segments in the order of their ids, holding one page at a time. */
export class SegmentListing {
  readonly #store: ObjectStore;
  #page: StoredObject[] = [];
  #at = 0;
  #after: string;
  #isAtEnd = false;

  constructor(store: ObjectStore, fromId?: number) {
    this.#store = store;
    this.#after = fromId === undefined ? '' : keyPrefix(SEGMENTS, fromId);
  }

  /** The next objects that sort before this id, or all that are left. */
  async *before(id?: number): AsyncGenerator<StoredObject[]> {
    const end = id === undefined ? undefined : keyPrefix(SEGMENTS, id);
    for (;;) {
      const start = this.#at;
      while (this.#at < this.#page.length && (end === undefined || this.#page[this.#at]!.key < end)) this.#at++;
      if (this.#at > start) yield this.#page.slice(start, this.#at);
      if (this.#at < this.#page.length || this.#isAtEnd) return;
      this.#page = await this.#store.list(SEGMENTS, OBJECTS_PER_PAGE, this.#after || undefined);
      this.#at = 0;
      this.#after = this.#page.at(-1)?.key ?? this.#after;
      this.#isAtEnd = this.#page.length < OBJECTS_PER_PAGE;
    }
  }
}
