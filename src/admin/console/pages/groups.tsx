import type { VNode } from 'preact';
import type { GroupsReply, GroupSummary } from '../../manage/replies.ts';
import { GroupState } from '../group/labels.tsx';
import { withQuery } from '../lib/api.ts';
import { formatName, formatNumber } from '../lib/format.ts';
import { linkTo } from '../lib/place.ts';
import { useReply } from '../lib/use-reply.ts';
import { useUser } from '../lib/user.ts';
import { Heading } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/notice.tsx';
import { ForwardPager } from '../parts/pager.tsx';
import { Search } from '../parts/search.tsx';
import { Table, type Column } from '../parts/table.tsx';

const COLUMNS: Column<GroupSummary>[] = [
  { title: 'Group', kind: 'wide', cell: ({ id }) => <a href={linkTo(['groups', id])}>{formatName(id)}</a> },
  { title: 'State', cell: ({ state }) => <GroupState state={state} /> },
  { title: 'Protocol', isMinor: true, cell: ({ type }) => type },
  { title: 'Members', isMinor: true, kind: 'number', cell: ({ memberCount }) => formatNumber(memberCount) },
  { title: 'Partitions', isMinor: true, kind: 'number', cell: ({ partitionCount }) => formatNumber(partitionCount) },
  { title: 'Lag', kind: 'number', cell: ({ lag }) => formatNumber(lag) },
];

function NoGroups({ search }: { search: string }): VNode {
  const isOpen = useUser().by === 'nothing';
  if (search) return <Empty title="No group matches">Try a shorter part of its id.</Empty>;
  return (
    <Empty title={isOpen ? 'No groups yet' : 'No groups that you may see'}>
      A group appears when a consumer joins with a <code>group.id</code>.
      {!isOpen && ' To see one that exists, ask an administrator for Describe on it.'}
    </Empty>
  );
}

export function GroupsPage({ query }: { query: URLSearchParams }): VNode {
  const search = query.get('search') ?? '';
  const after = query.get('after');
  const groups = useReply<GroupsReply>(withQuery('groups', { search, after: after ?? undefined, limit: 50 }), {
    everyMs: 5000,
  });
  return (
    <>
      <Heading title="Groups" />
      <div class="toolbar">
        <Search label="Search groups" value={search} linkFor={(text) => linkTo(['groups'], { search: text })} />
      </div>
      <Loaded from={groups}>
        {({ groups: rows, next }) => (
          <div class="card">
            {rows.length ? (
              <Table columns={COLUMNS} rows={rows} keyOf={({ id }) => id} />
            ) : (
              <NoGroups search={search} />
            )}
            <ForwardPager
              start={after}
              next={next}
              linkFrom={(start) => linkTo(['groups'], { search, after: start })}
            />
          </div>
        )}
      </Loaded>
    </>
  );
}
