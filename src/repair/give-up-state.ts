// A coordinator cannot load a log with a hole, and after a restore no broker starts until all are loaded.
import type { Catalog } from '../catalog/catalog.ts';
import type { Fault } from '../offload/verify/events.ts';
import { isInternalTopic } from '../storage/internal-topics.ts';
import type { Loss, RepairReport } from './report.ts';

const WHY = 'the last of them cannot be read, and a coordinator needs a log without a hole';

function isOfState({ unreadable }: Fault): boolean {
  return unreadable.length > 0 && unreadable.every(({ topic }) => isInternalTopic(topic));
}

/** Starts an internal topic's partition behind its last hole. What stays is then never older than what is lost. */
export async function giveUpLostState(catalog: Catalog, report: RepairReport, dryRun = false): Promise<void> {
  const faults = report.faults.filter(isOfState);
  if (faults.length === 0) return;
  const losses = new Map<string, Loss>();
  for (const hole of faults.flatMap(({ unreadable }) => unreadable).sort((a, b) => a.endOffset - b.endOffset)) {
    losses.set(`${hole.topic} ${hole.partition}`, { ...hole, why: WHY });
  }
  // First, so that a crash cannot leave a shortened log whose open transactions no start settles.
  if (!dryRun) await catalog.fenceClients();
  for (const loss of losses.values()) {
    const topicId = (await catalog.topicLike(loss.topic))!.id;
    const range = (await catalog.partitionRanges([topicId])).find(({ partition }) => partition === loss.partition)!;
    report.lost.push({ ...loss, baseOffset: range.startOffset });
    if (!dryRun) await catalog.trimPartition(range, loss.endOffset);
  }
  report.faults = report.faults.filter((fault) => !isOfState(fault));
  for (const { name, problem } of faults) report.problems.push(`${name}: ${problem}`);
  report.actions.push('Give up the state of groups and transactions that lies before the damage.');
  report.notes.push('Some groups or transactions may be forgotten. Check the offsets of your groups before they run.');
}
