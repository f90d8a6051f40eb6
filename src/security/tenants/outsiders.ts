import type { Catalog } from '../../catalog/catalog.ts';
import type { TopicRow } from '../../catalog/rows.ts';
import { BATCH_SIZE } from '../../system/batches.ts';

/** Gives `take` the topics under a namespace's name that are not its own, a page at a time, as the catalog answers. */
export async function readOutsiders(
  catalog: Pick<Catalog, 'outsidersOf'>,
  namespace: string,
  take: (topic: TopicRow) => unknown,
): Promise<void> {
  for (let after = ''; ;) {
    const page = await catalog.outsidersOf(namespace, after, BATCH_SIZE);
    for (const topic of page) take(topic);
    if (page.length < BATCH_SIZE) return;
    after = page.at(-1)!.name;
  }
}
