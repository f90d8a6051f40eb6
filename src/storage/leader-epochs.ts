// Which leader epoch wrote which offsets of a partition. A consumer compares this with what it has read, and so notices
// a log that was cut short and has grown again.
import type { EpochStart } from '../catalog/rows.ts';
import type { Partition } from './partition.ts';

type Entry = Pick<EpochStart, 'epoch' | 'startOffset'>;
type Source = Pick<Partition, 'epochStarts' | 'leaderEpoch' | 'startOffset' | 'endOffset' | 'durableOffset'>;

export interface EpochEnd {
  epoch: number;
  endOffset: number;
}

/** From the epoch of the first offset to the present one, which starts at the end until it has written a batch. */
function history({ epochStarts, leaderEpoch, startOffset, endOffset }: Source): Entry[] {
  const entries = [{ epoch: 0, startOffset: 0 }, ...epochStarts];
  if (entries.at(-1)!.epoch < leaderEpoch) entries.push({ epoch: leaderEpoch, startOffset: endOffset });
  const first = entries.findLastIndex((entry) => entry.startOffset <= startOffset);
  return [{ epoch: entries[first]!.epoch, startOffset }, ...entries.slice(first + 1)];
}

/** An offset before the first counts as the first. */
export function epochAt(partition: Source, offset: number): number {
  const entries = history(partition);
  return (entries.findLast(({ startOffset }) => startOffset <= offset) ?? entries[0]!).epoch;
}

/** The latest epoch that is not above this one, and the offset after its last. Nothing for an epoch yet to come. */
export function endOfEpoch(partition: Source, epoch: number): EpochEnd | undefined {
  if (epoch === partition.leaderEpoch) return { epoch, endOffset: partition.durableOffset };
  const entries = history(partition);
  const next = entries.findIndex((entry) => entry.epoch > epoch);
  if (epoch === -1 || next < 0) return undefined;
  return { epoch: entries[next - 1]?.epoch ?? epoch, endOffset: entries[next]!.startOffset };
}
