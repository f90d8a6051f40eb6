import { unlessAborted } from '../../system/unless-aborted.ts';
import type { ObjectStore } from '../object-store.ts';
import { storeClosed } from './failures.ts';
import { wrapStore } from './wrap-store.ts';

/** A store whose `close` fails its own calls, and leaves the one behind it open. */
export function borrowStore(store: ObjectStore): ObjectStore {
  const closing = new AbortController();
  const run = <Result>(call: () => Promise<Result>): Promise<Result> =>
    closing.signal.aborted ? Promise.reject(storeClosed()) : unlessAborted(call(), closing.signal);
  return wrapStore(store, run, () => Promise.resolve(closing.abort(storeClosed())));
}
