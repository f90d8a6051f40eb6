import type { BrokerState } from '../catalog/rows.ts';
import { openSqliteCatalog } from '../catalog/sqlite.ts';
import type { GuardedCatalog } from '../offload/archive-guard.ts';
import type { Teardown } from '../system/teardown.ts';

/** What the other checks need of a catalog. */
export interface CatalogView {
  state: BrokerState;
  /** Whether no broker has used it. */
  isNew: boolean;
  /** Absent if it cannot be compared with the archive. */
  queries?: GuardedCatalog;
  /** Whether a running broker has made `queries` out of date. */
  isStale?(): Promise<boolean>;
}

/** What a first start would make, in memory. */
export async function viewOfNothing(teardown: Teardown): Promise<CatalogView> {
  const queries = await openSqliteCatalog(':memory:');
  teardown.add(() => queries.close());
  return { state: await queries.brokerState(), isNew: true, queries };
}
