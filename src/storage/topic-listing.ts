import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Catalog } from '../catalog/catalog.ts';
import type { TopicRow } from '../catalog/rows.ts';
import { coalesce } from '../system/coalesce.ts';
import { isInternalTopic } from './internal-topics.ts';

const TOPICS_PER_PAGE = 2000;

/** What a listing tells of a topic. It does not follow later changes. */
export interface ListedTopic extends Pick<TopicRow, 'id' | 'name' | 'partitionCount'> {
  readonly internal: boolean;
}

/** Lists all topics in pages, and keeps none of them. */
export class TopicListing {
  readonly #catalog: Pick<Catalog, 'topicListing'>;
  /** Callers that ask at about the same time share it, and on most brokers it is the only one. */
  readonly #firstPage = coalesce(() => this.#read(''));

  constructor(catalog: Pick<Catalog, 'topicListing'>) {
    this.#catalog = catalog;
  }

  /** In the order of their names. A topic that comes or goes meanwhile may or may not be listed. */
  async *pages(): AsyncGenerator<readonly ListedTopic[]> {
    for (let next: Promise<ListedTopic[]> | undefined = this.#firstPage(); next;) {
      const page: ListedTopic[] = await next;
      // The catalog reads the next while the caller works on this one.
      next = page.length === TOPICS_PER_PAGE ? this.#read(page.at(-1)!.name) : undefined;
      next?.catch(() => {});
      yield page;
      // A thread's answers that follow each other closely are otherwise all taken in one turn.
      if (next) await nextTurn();
    }
  }

  async #read(after: string): Promise<ListedTopic[]> {
    const words = (await this.#catalog.topicListing(after, TOPICS_PER_PAGE)).split(' ');
    const page: ListedTopic[] = [];
    for (let at = 0; at + 2 < words.length; at += 3) {
      const name = words[at + 2]!;
      page.push({ id: words[at]!, name, partitionCount: Number(words[at + 1]), internal: isInternalTopic(name) });
    }
    return page;
  }
}
