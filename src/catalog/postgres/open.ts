import type { Catalog } from '../catalog.ts';
import { directLane } from './direct-lane.ts';
import { groupedLane } from './grouped-lane.ts';
import type { DirectOptions, GroupedOptions } from './index.ts';
import { Link } from './link.ts';
import { SideSnapshot } from './side-snapshot.ts';
import { parseTarget } from './url.ts';

/** Connects at the first call. */
export function createLane(url: string, options: GroupedOptions | DirectOptions): { catalog: Catalog; link: Link } {
  const target = parseTarget(url);
  if (options.direct) {
    const { timeoutMs, onNotice } = options;
    // The server gives up on a statement too, so that abandoned ones do not pile up behind a lock.
    const link = new Link(target, { settings: { statement_timeout: Math.ceil(timeoutMs) }, prepares: true, onNotice });
    return { link, catalog: directLane(link, timeoutMs) };
  }
  const settings = options.maxPauseMs ? { idle_in_transaction_session_timeout: options.maxPauseMs } : {};
  const link = new Link(target, { settings, isRestore: options.isRestore });
  return { link, catalog: groupedLane(link, new SideSnapshot(target)) };
}
