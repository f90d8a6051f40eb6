// Whether a transaction that is open in a partition was committed. The partition may be behind its coordinator's
// records or ahead of them, so the coordinator's last word need not concern this transaction at all.
import { SKEW_MS, type History, type ProducerHistory, type Recorded, type SeenMarker } from './history.ts';

export interface Open {
  topic: string;
  partition: number;
  producerId: number;
  epoch: number;
  /** Of its last batch. */
  writtenAtMs: number;
}

/** The epochs whose one transaction was committed, by the rule of KIP-890 that the end has the next epoch. */
export function committedEpochs({ recorded, markers }: ProducerHistory): Set<number> {
  const bumping = recorded.filter(({ bumpsEpoch }) => bumpsEpoch);
  const undecided = new Set(bumping.filter(({ commits }) => commits === undefined).map(({ epoch }) => epoch));
  const committed = new Set(bumping.filter(({ commits }) => commits).map(({ epoch }) => epoch));
  for (const { commits, epoch, dataEpoch } of markers) {
    if (commits && (dataEpoch === epoch - 1 || undecided.has(epoch - 1))) committed.add(epoch - 1);
  }
  return committed;
}

function markersIn({ markers }: ProducerHistory, topic: string, partition: number): SeenMarker[] {
  return markers.filter((marker) => marker.topic === topic && marker.partition === partition);
}

/** Whether one of its partitions must hold its marker, and holds only commits that could be it. */
function isMarkedCommitted(producer: ProducerHistory, { partitions, startedAtMs }: Recorded): boolean {
  return [...(partitions ?? [])].some(([topic, indexes]) =>
    [...indexes].some((index) => {
      const possible = markersIn(producer, topic, index).filter(({ atMs }) => atMs >= startedAtMs - SKEW_MS);
      return possible.every(({ commits }) => commits) && possible.some(({ atMs }) => atMs > startedAtMs + SKEW_MS);
    }),
  );
}

/** In the older protocol transactions share an epoch. So every one that this could be, by the clocks, must be a commit. */
function areAllCommits(history: History, open: Open): boolean {
  const { topic, partition, writtenAtMs } = open;
  const producer = history.of(open.producerId);
  // Its marker is not in the archive, so it was not complete before either of these times.
  const openUntilMs = Math.max(writtenAtMs, history.horizonMs) - SKEW_MS;
  if (history.unreadCount > 0 || (producer.shard?.gapUntilMs ?? 0) >= openUntilMs) return false;
  const markedAtMs = markersIn(producer, topic, partition).at(-1)?.atMs ?? history.sinceMs;
  let isFound = false;
  for (const each of producer.recorded) {
    if (each.epoch !== open.epoch || (each.completedAtMs ?? Infinity) < openUntilMs) continue;
    if (each.startedAtMs > writtenAtMs + SKEW_MS) break;
    // One that is not decided may have taken the partition in later.
    const isEnlisted = each.partitions?.get(topic)?.has(partition) ?? false;
    if (!isEnlisted && each.partitions && each.commits !== undefined) continue;
    if (!(each.commits ?? isMarkedCommitted(producer, each))) return false;
    isFound = true;
    // The partition lacks the marker of this one, so it has seen none that came later.
    if (isEnlisted && markedAtMs < (each.decidedAtMs ?? each.startedAtMs) - SKEW_MS) return true;
  }
  // Otherwise it may be one whose records are lost.
  return isFound && writtenAtMs + SKEW_MS < Math.max(history.horizonMs, producer.lastRecordAtMs);
}

export function isProvenCommit(history: History, open: Open): boolean {
  return committedEpochs(history.of(open.producerId)).has(open.epoch) || areAllCommits(history, open);
}
