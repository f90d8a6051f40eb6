import { ErrorCode } from '../../protocol/errors.ts';
import { mapInBatches } from '../../system/batches.ts';
import { whyOr } from '../outage.ts';

export interface Outcome {
  errorCode?: ErrorCode;
  errorMessage?: string | null;
}

/** A change whose catalog went away may still have been made, which is what a timeout tells a Kafka client. */
export function refused(error: unknown): Outcome {
  return whyOr(ErrorCode.REQUEST_TIMED_OUT, error);
}

/**
 * Acts once on each distinct key, many at the same time so that the catalog commits them together. `action` is told
 * whether the request gave that key more than once, which Kafka answers with a single refusal.
 */
export function forEachDistinct<Item, Result>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
  action: (item: Item, isRepeated: boolean) => Promise<Result>,
): Promise<Result[]> {
  const distinct = new Map<string, [item: Item, isRepeated: boolean]>();
  for (const item of items) {
    const key = keyOf(item);
    distinct.set(key, [item, distinct.has(key)]);
  }
  return mapInBatches([...distinct.values()], (entry) => action(...entry));
}
