// A group's members, and its place in each partition.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupMember, GroupOffset, GroupReply } from '../../manage/replies.ts';
import { formatCount, formatName, formatNumber } from '../lib/format.ts';
import { linkTo } from '../lib/place.ts';
import { Meter } from '../parts/layout.tsx';
import { Empty } from '../parts/notice.tsx';
import { Table, type Column } from '../parts/table.tsx';

const MEMBERS_AT_ONCE = 50;
const MOST_LISTED = 12;

function listed(items: (string | number)[], separator: string): string {
  const restCount = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(separator) + (restCount > 0 ? ` and ${restCount} more` : '');
}

function describeAssignment({ assignment }: GroupMember): string {
  const topics = assignment.map(({ topic, partitions }) => `${topic}: ${listed(partitions, ', ')}`);
  return listed(topics, '; ') || 'nothing';
}

const MEMBER_COLUMNS: Column<GroupMember>[] = [
  { title: 'Client', kind: 'name', cell: ({ clientId }) => formatName(clientId) },
  { title: 'Host', isMinor: true, cell: ({ host }) => host.replace(/^\//, '') },
  { title: 'Assigned', kind: 'wide', cell: describeAssignment },
  {
    title: 'Member id',
    isMinor: true,
    kind: 'name',
    cell: ({ id, instanceId }) => <code class="muted">{formatName(instanceId ?? id)}</code>,
  },
];

export function Members({ members }: GroupReply): VNode {
  const [shownCount, setShownCount] = useState(MEMBERS_AT_ONCE);
  if (members.length === 0) return <Empty title="No members">No consumer of this group is running.</Empty>;
  return (
    <>
      <Table columns={MEMBER_COLUMNS} rows={members.slice(0, shownCount)} keyOf={({ id }) => id} />
      {members.length > shownCount && (
        <div class="pager">
          <span>{formatCount(members.length - shownCount, 'more member')}</span>
          <button onClick={() => setShownCount(shownCount * 2)}>Show more</button>
        </div>
      )}
    </>
  );
}

function Committed({ topic, partition, offset }: GroupOffset): VNode {
  if (offset === null) return <>–</>;
  return <a href={linkTo(['topics', topic, 'records'], { partition, from: offset })}>{formatNumber(offset)}</a>;
}

export function Offsets({ offsets, members }: GroupReply): VNode {
  if (offsets.length === 0) {
    return <Empty title="No offsets">It has committed nothing yet, or only in topics that you may not see.</Empty>;
  }
  const clients = new Map<string | null, string>(members.map(({ id, clientId }) => [id, formatName(clientId)]));
  const columns: Column<GroupOffset>[] = [
    { title: 'Topic', kind: 'wide', cell: ({ topic }) => <a href={linkTo(['topics', topic])}>{topic}</a> },
    { title: 'Partition', kind: 'number', cell: ({ partition }) => partition },
    { title: 'Read by', isMinor: true, kind: 'name', cell: ({ memberId }) => clients.get(memberId) ?? '–' },
    { title: 'Committed', kind: 'number', cell: (row) => <Committed {...row} /> },
    { title: 'End', isMinor: true, kind: 'number', cell: ({ endOffset }) => formatNumber(endOffset) },
    {
      title: 'Progress',
      isMinor: true,
      cell: ({ offset, endOffset }) => !!endOffset && <Meter share={(offset ?? 0) / endOffset} />,
    },
    { title: 'Lag', kind: 'number', cell: ({ lag }) => <b>{formatNumber(lag)}</b> },
  ];
  return <Table columns={columns} rows={offsets} keyOf={({ topic, partition }) => `${topic} ${partition}`} />;
}
