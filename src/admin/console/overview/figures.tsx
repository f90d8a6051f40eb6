// The figures that say whether the broker is well.
import type { VNode } from 'preact';
import type { ArchiveStatus, StatusReply } from '../../manage/replies.ts';
import { formatCount, formatDuration, formatNumber, formatSize } from '../lib/format.ts';
import { Figure, Figures, Meter, type Tone } from '../parts/layout.tsx';

const HEALTH: Record<ArchiveStatus['health'], { label: string; tone: Tone }> = {
  ok: { label: 'Healthy', tone: 'good' },
  behind: { label: 'Behind', tone: 'warn' },
  failing: { label: 'Failing', tone: 'bad' },
};

function Disk({ segmentBytes, freeBytes, totalBytes }: StatusReply['disk']): VNode {
  const share = totalBytes && 1 - freeBytes / totalBytes;
  return (
    <Figure label="Segments on disk" value={segmentBytes === null ? '–' : formatSize(segmentBytes)}>
      <Meter share={share} tone={share > 0.95 ? 'bad' : share > 0.85 ? 'warn' : 'good'} />
      Disk {Math.round(share * 100)}% full, {formatSize(freeBytes)} free
    </Figure>
  );
}

function Backlog({ backlog, followerLagMs }: StatusReply): VNode {
  if (!backlog) {
    return <Figure label="Behind the archive" value={followerLagMs === null ? '–' : formatDuration(followerLagMs)} />;
  }
  return (
    <Figure label="Offload backlog" value={formatSize(backlog.sizeBytes)}>
      {backlog.sizeBytes === 0 ? 'Everything is archived' : `The oldest has waited ${formatDuration(backlog.ageMs)}`}
    </Figure>
  );
}

export function StatusFigures(status: StatusReply): VNode {
  const { counts, disk, archive } = status;
  const { label, tone } = HEALTH[archive.health];
  return (
    <Figures>
      <Figure label="Topics" value={formatNumber(counts.topics)}>
        {counts.partitions !== null && formatCount(counts.partitions, 'partition')}
      </Figure>
      <Figure label="Groups" value={formatNumber(counts.groups)} />
      <Disk {...disk} />
      <Backlog {...status} />
      <Figure label="Archive" value={<span class={`toned ${tone}`}>{label}</span>}>
        {archive.sizeBytes !== null &&
          `${formatSize(archive.sizeBytes)} in ${formatCount(archive.segmentCount ?? 0, 'segment')}`}
      </Figure>
    </Figures>
  );
}
