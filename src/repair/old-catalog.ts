// What a catalog that is being replaced can still tell.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod/v3';
import { CATALOG_FILE, type Catalog } from '../catalog/catalog.ts';
import type { ReadManifest, StoredArchive, TopicRow } from '../catalog/rows.ts';
import { carveTopics, salvageRows, type Salvaged } from '../catalog/salvage.ts';
import { identifyFile } from '../offload/copy-guard.ts';
import { fileSize } from '../storage/segment/segment-bytes.ts';
import { topicNameFault } from '../storage/topic-name.ts';
import { systemCode } from '../system/errors.ts';
import { CATALOG_FILES } from './examine.ts';
import { SEGMENT_LOST, type Intake } from './intake.ts';

const storedArchive = z.object({ url: z.string().nullable(), endpoint: z.string().nullable() });

/** Whether the catalog's file is the one that a broker last ran on, and no copy of it. */
export async function isFileOfLastRun(dataDir: string, runningIn: unknown): Promise<boolean> {
  const path = join(dataDir, CATALOG_FILE);
  if (!Array.isArray(runningIn) || (await fileSize(path)) === undefined) return false;
  return (await identifyFile(path)).some((mark, index) => mark === runningIn[index]);
}

export class OldCatalog {
  readonly carved: TopicRow[];
  readonly #rows: Salvaged;

  /** `examine` has left a copy in the work folder, if there is a file. */
  static async read(dataDir: string, workFolder: string): Promise<OldCatalog> {
    const carved = [];
    for (const name of CATALOG_FILES) {
      const bytes = await readFile(join(dataDir, name)).catch((error: unknown) => {
        if (!/^(ENOENT|EIO|ERR_FS_FILE_TOO_LARGE)$/.test(systemCode(error) ?? '')) throw error;
      });
      carved.push(bytes ? carveTopics(bytes) : []);
    }
    return new OldCatalog(salvageRows(join(workFolder, CATALOG_FILE)), carved.flat());
  }

  private constructor(rows: Salvaged, carved: TopicRow[]) {
    this.#rows = rows;
    this.carved = [...carved, ...rows.topics];
  }

  get archive(): StoredArchive | null {
    return storedArchive.safeParse(this.value('archive')).data ?? null;
  }

  value(name: string): unknown {
    return this.#rows.meta.find((row) => row.name === name)?.value;
  }

  /** Whether it wrote the archive's newest manifest, so that what else it says is newer than the archive. */
  wrote(head: ReadManifest): boolean {
    return this.#rows.manifests.some(({ hash }) => hash === head.hash);
  }

  /** Repeats the changes of topics and configs that were not published. Returns the ids of the deleted topics. */
  async passOnTopics(catalog: Catalog): Promise<string[]> {
    const { topics, deletedTopics, configs, changes } = this.#rows;
    for (const { id } of deletedTopics) await catalog.deleteTopic(id);
    for (const row of topics.filter(({ name }) => !topicNameFault(name))) {
      const known = await catalog.topicById(row.id);
      if (!known) await catalog.createTopic(row);
      else if (JSON.stringify(known.configs) !== JSON.stringify(row.configs))
        await catalog.configureTopic(row.id, row.configs);
      if (known && known.partitionCount < row.partitionCount) await catalog.growTopic(row.id, row.partitionCount);
    }
    const removed = changes.map(({ body: { kind, name } }) => ({ kind, name, body: {} }));
    for (const { body, ...owner } of [...removed, ...configs]) {
      if (JSON.stringify(await catalog.configsOf(owner)) !== JSON.stringify(body))
        await catalog.replaceConfigs(owner, body);
    }
    for (const { id, namespace: name } of topics) {
      if (name === undefined || (await catalog.topicById(id))?.namespace === name) continue;
      await catalog.adoptTopics(name, [id], await catalog.configsOf({ kind: 'namespace', name }));
    }
    return deletedTopics.map(({ id }) => id);
  }

  /** Once all is taken in: deletes records again that were deleted, and counts those that are not back. */
  async passOnPartitions(intake: Intake): Promise<void> {
    const { catalog } = intake;
    const ids = new Set((await catalog.allTopics()).map(({ id }) => id));
    for (const row of this.#rows.partitions.filter(({ topicId }) => ids.has(topicId))) {
      const partition = await intake.partition(row);
      if (!partition) continue;
      intake.lose(partition, Math.max(partition.endOffset, row.startOffset), row.endOffset, SEGMENT_LOST);
      const startOffset = Math.min(row.startOffset, partition.endOffset);
      if (startOffset > partition.startOffset) await catalog.trimPartition(row, startOffset);
    }
  }
}
