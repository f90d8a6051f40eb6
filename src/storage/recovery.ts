// Brings the catalog up to date with what the last run left in the journal.
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import { batchBaseOffset } from '../protocol/batch.ts';
import type { Clock } from '../system/clock.ts';
import { VarveError } from '../system/errors.ts';
import { lapStart, readEntries, type Frame } from './journal/format.ts';
import { REPAIR_ADVICE, type Findings, type JournalFile } from './journal/journal-file.ts';
import type { Journal } from './journal/journal.ts';
import { Partitions } from './partitions.ts';
import { Cut, type Sealer } from './sealer.ts';
import { Tail } from './tail.ts';
import type { Topic, Topics } from './topics.ts';

interface Parts {
  catalog: Catalog;
  topics: Topics;
  file: JournalFile;
  sealer: Sealer;
  clock: Clock;
  logger: Logger;
}

type ReplayParts = Pick<Parts, 'catalog' | 'topics' | 'clock'> & { file: Pick<JournalFile, 'ring'> };

function disagreement(what: string): VarveError {
  return new VarveError('damaged', `The journal and the catalog disagree: ${what}. ${REPAIR_ADVICE}`);
}

/** Loads every partition that the frames name, and returns their topics. Deleted ones are left out. */
async function loadNamed(
  { catalog, topics, file }: ReplayParts,
  frames: Frame[],
  partitions: Partitions,
): Promise<Map<string, Topic>> {
  const named = new Map<string, Set<number>>();
  for (const frame of frames) {
    for (const { topicId, partition } of readEntries(file.ring, frame)) {
      named.set(topicId, (named.get(topicId) ?? new Set<number>()).add(partition));
    }
  }
  const live = new Map<string, Topic>();
  const loads = Array.from(named, async ([id, indexes]) => {
    const topic = await topics.byId(id);
    if (!topic && !(await catalog.wasTopicDeleted(id))) throw disagreement(`the catalog lacks the topic with id ${id}`);
    if (!topic) return;
    live.set(id, topic);
    await partitions.load(topic, [...indexes]);
  });
  await Promise.all(loads);
  return live;
}

/** Changes nothing but memory. It fails as `damaged` unless the frames go on from the catalog. */
export async function replayJournal(parts: ReplayParts, frames: Frame[]): Promise<Tail> {
  const { ring } = parts.file;
  // The batches have their epochs already.
  const partitions = new Partitions(parts.catalog, parts.clock, () => -1);
  const topics = await loadNamed(parts, frames, partitions);
  const tail = new Tail(ring, 0);
  const nowMs = parts.clock.now();
  for (const frame of frames) {
    for (const { topicId, partition: index, batchAt } of readEntries(ring, frame)) {
      const topic = topics.get(topicId);
      if (!topic) continue;
      const partition = partitions.loaded(topic, index);
      const offset = batchBaseOffset(ring, batchAt);
      if (partition?.endOffset !== offset)
        throw disagreement(`${topic.name}-${index} does not go on at offset ${offset}`);
      tail.add(partition, batchAt, nowMs);
    }
  }
  return tail;
}

/** Seals all that the journal holds, so that the new run starts on an empty one. A crash here only repeats it. */
export async function recover(parts: Parts, findings: Findings): Promise<Journal> {
  const { file, logger } = parts;
  if (findings.problem)
    throw new VarveError('damaged', `The journal ${file.path} ${findings.problem}. ${REPAIR_ADVICE}`);
  if (findings.ending === 'torn') {
    logger.warn('Dropped the last flush of the journal, which was cut short and so never acknowledged');
  }
  // The file must exist before the catalog says that it does, or a crash between would look like its loss.
  if (findings.end === 0) await file.start(0);
  // Past anything that the old run can have written, so that its frames are void once this is committed.
  const start = lapStart(findings.end, file.ring.length) + 2 * file.ring.length;
  const generation = (await replayJournal(parts, findings.frames)).cut(start);
  await parts.sealer.seal(new Cut(generation, start));
  if (generation.sizeBytes > 0) logger.info({ sizeBytes: generation.sizeBytes }, 'Recovered records from the journal');
  const journal = await file.start(start);
  await parts.catalog.updateBrokerState({ journalStart: start });
  return journal;
}
