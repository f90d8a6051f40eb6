import type { VNode } from 'preact';
import type { TopicsReply, TopicSummary } from '../../manage/replies.ts';
import { withQuery } from '../lib/api.ts';
import { formatNumber, formatSize } from '../lib/format.ts';
import { goTo, linkTo } from '../lib/place.ts';
import { useReply } from '../lib/use-reply.ts';
import { useUser } from '../lib/user.ts';
import { Badge, Heading } from '../parts/layout.tsx';
import { Empty, Loaded } from '../parts/notice.tsx';
import { ForwardPager } from '../parts/pager.tsx';
import { Search } from '../parts/search.tsx';
import { Table, type Column } from '../parts/table.tsx';

const COLUMNS: Column<TopicSummary>[] = [
  {
    title: 'Name',
    kind: 'wide',
    cell: ({ name, internal }) => (
      <>
        <a href={linkTo(['topics', name])}>{name}</a>
        {internal && <Badge>internal</Badge>}
      </>
    ),
  },
  { title: 'Partitions', kind: 'number', cell: ({ partitionCount }) => formatNumber(partitionCount) },
  { title: 'Size', kind: 'number', cell: ({ sizeBytes }) => (sizeBytes === null ? '–' : formatSize(sizeBytes)) },
  { title: 'Records', isMinor: true, cell: ({ name }) => <a href={linkTo(['topics', name, 'records'])}>Browse</a> },
];

function NoTopics({ search }: { search: string }): VNode {
  const { by } = useUser();
  if (search) return <Empty title="No topic matches">Try a shorter part of the name.</Empty>;
  return (
    <Empty title={by === 'nothing' ? 'No topics yet' : 'No topics that you may see'}>
      Write to one with a Kafka client, or with <code>echo hello | varve produce greetings</code>.
      {by !== 'nothing' && ' To see one that exists, ask an administrator for Describe on it.'}
    </Empty>
  );
}

export function TopicsPage({ query }: { query: URLSearchParams }): VNode {
  const [search, after] = [query.get('search') ?? '', query.get('after')];
  const internal = query.has('internal') || undefined;
  const link = (change: object): string => linkTo(['topics'], { search, internal, ...change });
  const path = withQuery('topics', { search, after: after ?? undefined, internal, limit: 50, sizes: true });
  // A search may have to read a million names, so it is not repeated.
  const topics = useReply<TopicsReply>(path, { everyMs: search ? undefined : 5000 });
  return (
    <>
      <Heading title="Topics" />
      <div class="toolbar">
        <Search label="Search topics" value={search} linkFor={(text) => link({ search: text })} />
        <label class="choice">
          <input
            type="checkbox"
            checked={!!internal}
            onChange={() => goTo(link({ internal: !internal || undefined }))}
          />
          Show internal topics
        </label>
      </div>
      <Loaded from={topics}>
        {({ topics: rows, next }) => (
          <div class="card">
            {rows.length > 0 && <Table columns={COLUMNS} rows={rows} keyOf={({ name }) => name} />}
            {rows.length === 0 && <NoTopics search={search} />}
            <ForwardPager start={after} next={next} linkFrom={(start) => link({ after: start })} />
          </div>
        )}
      </Loaded>
    </>
  );
}
