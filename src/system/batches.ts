// Many small pieces of work, done together and yet without holding the event loop.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** As many light items as a few milliseconds take. */
export const BATCH_SIZE = 1000;

interface Batch<Item, Result> {
  items: Item[];
  results: Promise<readonly Result[]>;
}

/** Calls that are made together share a run of `work`, which returns a result for each item. They fail together too. */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<readonly Result[]>,
): (item: Item) => Promise<Result> {
  let open: Batch<Item, Result> | undefined;
  const start = (items: Item[]): Promise<readonly Result[]> => {
    if (open?.items === items) open = undefined;
    return work(items);
  };
  return (item) => {
    if (!open || open.items.length === BATCH_SIZE) {
      const items: Item[] = [];
      open = { items, results: Promise.resolve(items).then(start) };
    }
    const at = open.items.push(item) - 1;
    return open.results.then((results) => results[at]!);
  };
}

/** Starts `action` on a batch of items in each turn of the loop. Two are under way, so that another thread has work. */
export async function mapInBatches<Item, Result>(
  items: readonly Item[],
  action: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const batches: Promise<Result[]>[] = [];
  for (let at = 0; at < items.length; at += BATCH_SIZE) {
    if (at > 0) await batches.at(-2);
    if (at > 0) await nextTurn();
    const batch = Promise.all(items.slice(at, at + BATCH_SIZE).map(action));
    // A failure is thrown in its turn.
    batch.catch(() => {});
    batches.push(batch);
  }
  return (await Promise.all(batches)).flat();
}
