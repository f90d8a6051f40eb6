// What every catalog must do, whichever database is behind it.
import type { ExecutionContext, TestFn } from 'ava';
import type { Catalog } from '../../src/catalog/catalog.ts';
import * as queries from '../../src/catalog/queries.ts';
import { archiveCases } from './archive-cases.ts';
import { clusterCases } from './cluster-cases.ts';
import { inventoryCases } from './inventory-cases.ts';
import { logCases } from './log-cases.ts';
import { tenantCases } from './tenant-cases.ts';

/** Each case gets an empty catalog. */
export type Cases = Record<string, (t: ExecutionContext, catalog: Catalog) => Promise<void>>;

export function catalogContract(test: TestFn, open: () => Promise<Catalog>): void {
  const called = new Set<string | symbol>();
  for (const [title, run] of Object.entries({
    ...logCases,
    ...archiveCases,
    ...clusterCases,
    ...tenantCases,
    ...inventoryCases,
  })) {
    test.serial(title, async (t) => {
      const catalog = await open();
      t.teardown(() => catalog.close());
      await run(t, new Proxy(catalog, { get: (target, name) => (called.add(name), Reflect.get(target, name)) }));
    });
  }
  test.serial('the contract calls every query', (t) => {
    t.deepEqual(
      Object.keys(queries).filter((name) => !called.has(name)),
      [],
    );
  });
}
