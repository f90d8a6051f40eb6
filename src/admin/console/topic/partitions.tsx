import type { VNode } from 'preact';
import type { PartitionDetail, Tier, TopicReply } from '../../manage/replies.ts';
import { formatCount, formatNumber, formatSize } from '../lib/format.ts';
import { linkTo } from '../lib/place.ts';
import { Badge, Card, Figure, Figures } from '../parts/layout.tsx';
import { ForwardPager } from '../parts/pager.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { History, TierLegend } from './history.tsx';

const PLACES: { label: string; tiers: Tier[]; note: string }[] = [
  { label: 'In the archive', tiers: ['archive', 'both'], note: 'Read back on demand' },
  { label: 'On disk', tiers: ['local', 'both'], note: 'Sealed segments' },
  { label: 'In memory', tiers: ['tail'], note: 'Safe in the journal' },
];

function Sizes({ partitions, partitionCount, sizeBytes }: TopicReply): VNode {
  const sum = (tiers: Tier[]): number =>
    partitions.flatMap(({ bytesByTier }) => tiers.map((tier) => bytesByTier[tier])).reduce((a, b) => a + b, 0);
  return (
    <Figures>
      <Figure label="Size" value={sizeBytes === null ? '–' : formatSize(sizeBytes)}>
        in {formatCount(partitionCount, 'partition')}
      </Figure>
      {PLACES.map(({ label, tiers, note }) => (
        <Figure label={label} value={[<i class="swatch" data-tier={tiers[0]} />, formatSize(sum(tiers))]}>
          {partitions.length < partitionCount ? `Of the ${formatCount(partitions.length, 'partition')} below` : note}
        </Figure>
      ))}
    </Figures>
  );
}

export function Partitions({ topic, from }: { topic: TopicReply; from: string | null }): VNode {
  const { name, partitions, next } = topic;
  const columns: Column<PartitionDetail>[] = [
    { title: 'Partition', kind: 'number', cell: ({ partition }) => <b>{partition}</b> },
    { title: 'History from offset 0', kind: 'wide', cell: (row) => <History topic={name} {...row} /> },
    { title: 'End', kind: 'number', cell: ({ endOffset }) => formatNumber(endOffset) },
    { title: 'Size', isMinor: true, kind: 'number', cell: ({ sizeBytes }) => formatSize(sizeBytes) },
    {
      title: 'Leader',
      isMinor: true,
      kind: 'number',
      cell: (row) => (row.isCurrent ? row.leader : <Badge tone="warn">away</Badge>),
    },
    {
      title: 'Records',
      isMinor: true,
      cell: ({ partition }) => <a href={linkTo(['topics', name, 'records'], { partition })}>Browse</a>,
    },
  ];
  return (
    <>
      <Sizes {...topic} />
      <Card title="Partitions" aside={<TierLegend />}>
        <Table columns={columns} rows={partitions} keyOf={({ partition }) => partition} />
        <ForwardPager start={from} next={next} linkFrom={(start) => linkTo(['topics', name], { from: start })} />
      </Card>
    </>
  );
}
