// Gateways seal independently, so a running cluster's archive may hold a transaction in some partitions only.
import type { ProvenCommit } from '../../catalog/rows.ts';
import { readHistory, type EvidenceParts } from './evidence.ts';
import { SKEW_MS, type ProducerHistory } from './history.ts';
import { committedEpochs, isProvenCommit } from './proof.ts';

export interface TornPart {
  topic: string;
  partition: number;
  /** Of its earliest batch that was read. */
  firstOffset?: number;
  /** Of its last commit marker. */
  markerOffset?: number;
  /** What the first start does with the batches that have no marker, and where those begin. */
  open?: { offset: number; commits: boolean };
}

/** A committed transaction that may lack records. In the older protocol, all the recent ones of that epoch. */
export interface MayBeTorn {
  transactionalId: string | undefined;
  producerId: number;
  producerEpoch: number;
  parts: TornPart[];
}

export interface RaggedEnd {
  horizonMs: number;
  provenCommits: ProvenCommit[];
  mayBeTorn: MayBeTorn[];
  /** Extents that are damaged or missing, and may hide more. */
  unreadCount: number;
}

/** By epoch, and by topic and partition. */
type Commits = Map<number, Map<string, TornPart>>;

function partOf(commits: Commits, epoch: number, topic: string, partition: number): TornPart {
  const parts = commits.get(epoch) ?? new Map<string, TornPart>();
  const part = parts.get(`${topic} ${partition}`) ?? { topic, partition };
  commits.set(epoch, parts.set(`${topic} ${partition}`, part));
  return part;
}

/** The commits from this time on, less those that are known to have a marker in each of their partitions. */
function recentCommits(producer: ProducerHistory, sinceMs: number): Commits {
  const commits: Commits = new Map();
  const bumped = committedEpochs(producer);
  for (const { topic, partition, offset, epoch, dataEpoch, firstOffset, ...marker } of producer.markers) {
    if (!marker.commits || marker.atMs < sinceMs) continue;
    const part = partOf(commits, dataEpoch ?? (bumped.has(epoch - 1) ? epoch - 1 : epoch), topic, partition);
    part.firstOffset ??= firstOffset;
    part.markerOffset = offset;
  }
  for (const { epoch, bumpsEpoch, partitions, completedAtMs = Infinity, ...each } of producer.recorded) {
    if (completedAtMs < sinceMs || !(each.commits ?? commits.has(epoch))) continue;
    if (!commits.has(epoch)) commits.set(epoch, new Map());
    const parts = [...(partitions ?? [])].flatMap(([topic, indexes]) =>
      Array.from(indexes, (index) => partOf(commits, epoch, topic, index)),
    );
    const isKnown = bumpsEpoch && each.commits && partitions;
    if (isKnown && parts.every(({ markerOffset }) => markerOffset !== undefined)) commits.delete(epoch);
  }
  return commits;
}

function byPlace(a: TornPart, b: TornPart): number {
  return a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1;
}

/** For a catalog that holds an archive without a clean stop. Nothing if one machine wrote that, whose end is straight. */
export async function examineRaggedEnd(parts: EvidenceParts): Promise<RaggedEnd | undefined> {
  const { catalog } = parts;
  const { horizonMs } = await catalog.brokerState();
  if (horizonMs === 0) return undefined;
  const history = await readHistory(parts, horizonMs);
  const recent = new Map(Array.from(history.producers, ([id, each]) => [id, recentCommits(each, horizonMs - SKEW_MS)]));
  const provenCommits: ProvenCommit[] = [];
  for (const row of await catalog.openTransactions()) {
    const { topicId, partition, producerId, epoch } = row;
    const topic = (await catalog.topicById(topicId))?.name;
    if (topic === undefined) continue;
    const open = { offset: row.transactionStart, commits: isProvenCommit(history, { ...row, topic }) };
    if (open.commits) provenCommits.push({ topicId, partition, producerId });
    const commits = recent.get(producerId);
    if (commits?.has(epoch)) partOf(commits, epoch, topic, partition).open = open;
  }
  const mayBeTorn = [...recent].flatMap(([producerId, commits]) =>
    Array.from(commits, ([producerEpoch, found]) => ({
      ...{ transactionalId: history.of(producerId).transactionalId, producerId, producerEpoch },
      parts: [...found.values()].sort(byPlace),
    })),
  );
  mayBeTorn.sort((a, b) => a.producerId - b.producerId || a.producerEpoch - b.producerEpoch);
  return { horizonMs, provenCommits, mayBeTorn, unreadCount: history.unreadCount };
}
