import { openStore, type ArchiveLocation } from '../../src/offload/stores/open-store.ts';

/** An `openStore` port that passes every call but `close` through `around`, which may delay, fail or note it. */
export function watchedStore(
  around: (method: string, run: () => Promise<unknown>, args: unknown[]) => Promise<unknown>,
) {
  return (location: ArchiveLocation) => {
    const store = openStore(location);
    const methods = ['check', 'put', 'putFile', 'get', 'list', 'delete'];
    const watched = methods.map((name) => [name, (...args) => around(name, () => store[name](...args), args)]);
    return { ...Object.fromEntries(watched), close: () => store.close() };
  };
}
