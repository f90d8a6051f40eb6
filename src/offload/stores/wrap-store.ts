import { isFailure } from '../../system/errors.ts';
import type { STORE_CALLS, Tally } from '../../system/tally.ts';
import type { ObjectStore } from '../object-store.ts';

type Run = <Result>(call: () => Promise<Result>, name: (typeof STORE_CALLS)[number]) => Promise<Result>;

/** Has every call but `close` made by `run`. */
export function wrapStore(store: ObjectStore, run: Run, close: ObjectStore['close']): ObjectStore {
  return {
    check: () => run(() => store.check(), 'check'),
    put: (...args) => run(() => store.put(...args), 'put'),
    putFile: (...args) => run(() => store.putFile(...args), 'putFile'),
    get: (...args) => run(() => store.get(...args), 'get'),
    list: (...args) => run(() => store.list(...args), 'list'),
    delete: (...args) => run(() => store.delete(...args), 'delete'),
    close,
  };
}

export function countedStore(store: ObjectStore, { archiveRequests, archiveFailures }: Tally): ObjectStore {
  const run: Run = (call, name) => {
    archiveRequests.add(name);
    const result = call();
    // That an object is not there is an answer.
    result.catch((error: unknown) => isFailure(error, 'missing') || archiveFailures.add(name));
    return result;
  };
  return wrapStore(store, run, () => store.close());
}
