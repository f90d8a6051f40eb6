import type { ObjectStore } from '../object-store.ts';
import { unlessAborted } from '../rewrite/parts.ts';
import { storeClosed } from './failures.ts';

/** A store whose `close` fails its own calls, and leaves the one behind it open. */
export function borrowStore(store: ObjectStore): ObjectStore {
  const closing = new AbortController();
  const run = <Result>(call: () => Promise<Result>): Promise<Result> =>
    closing.signal.aborted ? Promise.reject(storeClosed()) : unlessAborted(call(), closing.signal);
  return {
    check: () => run(() => store.check()),
    put: (...args) => run(() => store.put(...args)),
    putFile: (...args) => run(() => store.putFile(...args)),
    get: (...args) => run(() => store.get(...args)),
    list: (...args) => run(() => store.list(...args)),
    delete: (...args) => run(() => store.delete(...args)),
    close: () => Promise.resolve(closing.abort(storeClosed())),
  };
}
