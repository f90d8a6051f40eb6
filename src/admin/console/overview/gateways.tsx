import type { VNode } from 'preact';
import type { StatusReply } from '../../manage/replies.ts';
import { formatNumber, formatSize } from '../lib/format.ts';
import { Badge, Card } from '../parts/layout.tsx';
import { Table, type Column } from '../parts/table.tsx';

type Gateways = NonNullable<StatusReply['gateways']>;

export function Gateways({ gateways, ownId }: { gateways: Gateways; ownId: number }): VNode {
  const columns: Column<Gateways[number]>[] = [
    { title: 'Node', kind: 'number', cell: ({ nodeId }) => nodeId },
    { title: 'Address', cell: ({ address }) => address },
    {
      title: 'State',
      kind: 'wide',
      cell: ({ nodeId, state, isStranded, isSteward }) => (
        <>
          <Badge tone={state === 'serving' ? 'good' : 'warn'}>{state}</Badge>
          {isStranded && <Badge tone="bad">stranded</Badge>}
          {isSteward && <Badge>steward</Badge>}
          {nodeId === ownId && <Badge>this one</Badge>}
        </>
      ),
    },
    { title: 'Slots', isMinor: true, kind: 'number', cell: ({ slots }) => formatNumber(slots) },
    {
      title: 'Moved partitions',
      isMinor: true,
      kind: 'number',
      cell: ({ movedPartitions }) => formatNumber(movedPartitions),
    },
    { title: 'Load', kind: 'number', cell: ({ bytesPerSecond }) => `${formatSize(bytesPerSecond)}/s` },
  ];
  return (
    <Card title="Gateways" aside={<small>The charts and the disk are node {ownId}'s</small>}>
      <Table columns={columns} rows={gateways} keyOf={({ epoch }) => epoch} />
    </Card>
  );
}
