import type { StatusReply } from '../../admin/manage/replies.ts';
import { ask } from '../admin/replies.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, formatDuration, formatSize, formatTable } from '../output.ts';
import { gatewayTable } from './cluster.ts';

function roleOf({ role, nodeId }: StatusReply): string {
  return { single: 'one machine', gateway: `gateway ${nodeId} of a cluster`, 'read-only': 'read-only' }[role];
}

function backlogOf({ sizeBytes, ageMs }: NonNullable<StatusReply['backlog']>): string {
  if (sizeBytes === 0) return 'none: all records are archived';
  return `${formatSize(sizeBytes)} waits for the archive, the oldest for ${formatDuration(ageMs)}`;
}

function statusText(status: StatusReply): string {
  const { version, address, uptimeMs, signInIsOn, counts, disk, backlog, followerLagMs, archive, gateways, problems } =
    status;
  const count = (number: number | null, noun: string): string =>
    number === null ? `? ${noun}s` : formatCount(number, noun);
  const size = (sizeBytes: number | null): string => (sizeBytes === null ? '?' : formatSize(sizeBytes));
  const facts = formatTable([
    ['Broker', `Varve ${version} at ${address}, ${roleOf(status)}, up for ${formatDuration(uptimeMs)}`],
    ['Sign-in', signInIsOn ? 'on' : 'off'],
    [
      'Holds',
      `${count(counts.topics, 'topic')}, ${count(counts.partitions, 'partition')}, ${count(counts.groups, 'group')}`,
    ],
    ['Disk', disk.path],
    ['', `${size(disk.segmentBytes)} in segments, ${size(disk.freeBytes)} free of ${size(disk.totalBytes)}`],
    ['Archive', archive.location],
    ['', `${archive.health}, ${size(archive.sizeBytes)} in ${count(archive.segmentCount, 'segment')}`],
    ...(backlog ? [['Backlog', backlogOf(backlog)]] : []),
    ...(followerLagMs === null
      ? []
      : [['Following', `caught up with the archive ${formatDuration(followerLagMs)} ago`]]),
  ]);
  const verdict =
    problems.length === 0 ? 'No problems.\n' : problems.map((problem) => `Problem: ${problem}\n`).join('');
  return [facts, ...(gateways?.length ? [gatewayTable(gateways)] : []), verdict].join('\n');
}

export function status(flags: ReportFlags): Promise<void> {
  return ask<StatusReply>(flags, ['/status'], ([reply]) => statusText(reply!));
}
