// What `varve topics describe` prints.
import type { HistoryRange, PartitionDetail, TopicReply } from '../../admin/manage/replies.ts';
import { formatSize, formatTable, type Cell } from '../output.ts';
import { formatConfig } from './configs.ts';

const PICTURE_COLUMNS = 24;
const MARKS: Record<HistoryRange['tier'], string> = { deleted: '.', archive: 'a', both: 'b', local: 'd', tail: 'm' };

export const PARTITION_HEADING = ['PARTITION', 'LEADER', 'START', 'END', 'SIZE', 'ON DISK', 'ARCHIVED', 'HISTORY'];
export const LEGEND =
  'History from offset 0: . deleted, a in the archive, d on disk, b in both, m in memory and the journal.';

export function sizeCell(sizeBytes: number | null): Cell {
  return sizeBytes === null ? null : formatSize(sizeBytes);
}

/** Each column shows the tier of the offset in its middle. The two ends always show, however little they hold. */
function pictureOf({ history, endOffset }: Pick<PartitionDetail, 'history' | 'endOffset'>): string {
  if (history.length === 0) return '-';
  const markAt = (column: number): string => {
    const middle = ((column + 0.5) / PICTURE_COLUMNS) * endOffset;
    const offset = column === 0 ? 0 : column === PICTURE_COLUMNS - 1 ? endOffset - 1 : middle;
    return MARKS[history.find((range) => offset < range.endOffset)!.tier];
  };
  return Array.from({ length: PICTURE_COLUMNS }, (_, column) => markAt(column)).join('');
}

export function partitionCells(detail: PartitionDetail): Cell[] {
  const { partition, leader, startOffset, endOffset, isCurrent, sizeBytes, bytesByTier } = detail;
  const { local, both, archive } = bytesByTier;
  const picture = pictureOf(detail) + (isCurrent ? '' : ' (its leader does not answer)');
  const sizes = [sizeBytes, local + both, both + archive].map(formatSize);
  return [partition, leader < 0 ? null : leader, startOffset, endOffset, ...sizes, picture];
}

export function topicHead(topic: TopicReply, allConfigs = false): string {
  const { name, id, namespace, partitionCount, sizeBytes, configs } = topic;
  const facts = formatTable([
    ['Topic', name],
    ['Id', id],
    ...(namespace === null ? [] : [['Namespace', namespace]]),
    ['Partitions', String(partitionCount)],
    ['Size', sizeCell(sizeBytes)],
  ]);
  if (!configs) return `${facts}\nIts configs are shown only to a user who has DescribeConfigs on it.\n\n`;
  // These decide for how long records stay, so they show even where they are not set.
  const isShown = (name: string): boolean => allConfigs || /^(cleanup\.policy|retention\.)/.test(name);
  const rows = configs
    .filter(({ name, isSet }) => isSet || isShown(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, value, isSet }) => [name, formatConfig(name, value), isSet ? 'topic' : 'default']);
  return `${facts}\n${formatTable([['CONFIG', 'VALUE', 'SOURCE'], ...rows])}\n`;
}
