import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { SegmentRow } from '../../catalog/rows.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import type { Storage } from '../../storage/storage.ts';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Clock } from '../../system/clock.ts';
import type { Disk } from '../../system/disk.ts';
import { removeLeftovers } from '../leftovers.ts';
import type { RewriteArchive } from '../rewrite/parts.ts';

interface Parts {
  catalog: Catalog;
  storage: Storage;
  disk: Disk;
  clock: Clock;
  logger: Logger;
}

/** A read-only broker's own segments hold its groups. They stay on its disk, and go when compaction has emptied them. */
export class OwnSegments implements RewriteArchive {
  readonly #parts: Parts;
  readonly #tidying: BackgroundTask;
  /** False at the start and after a failure, when files may have been left behind. */
  #isTidy = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tidying = new BackgroundTask('Removing compacted segments', () => this.#tidy(), parts);
  }

  start(): void {
    this.#parts.storage.log.appender.onSealed = () => this.wake();
    this.wake();
  }

  wake(): void {
    this.#tidying.wake();
  }

  /** There is nowhere to upload it to, so it is only read back. */
  async uploadAhead({ id, sizeBytes }: SegmentRow, commit: () => Promise<void>): Promise<void> {
    await this.#parts.storage.segmentFiles.verify(id, sizeBytes);
    await commit();
  }

  idle(): Promise<void> {
    return this.#tidying.idle();
  }

  stop(): Promise<void> {
    return this.#tidying.stop();
  }

  async #tidy(): Promise<boolean> {
    const { catalog, storage, disk } = this.#parts;
    const wasTidy = this.#isTidy;
    this.#isTidy = false;
    const ids = await catalog.forgetOwnPast();
    for (const id of ids) await disk.remove(segmentPath(storage.segmentFolder, id));
    if (!wasTidy) await removeLeftovers(this.#parts, storage.segmentFolder, storage.segmentIds);
    this.#isTidy = true;
    return ids.length > 0;
  }
}
