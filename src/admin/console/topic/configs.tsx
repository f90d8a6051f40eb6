import type { VNode } from 'preact';
import type { TopicConfig, TopicReply } from '../../manage/replies.ts';
import { Badge, Card } from '../parts/layout.tsx';
import { Empty } from '../parts/notice.tsx';
import { Table, type Column } from '../parts/table.tsx';

const COLUMNS: Column<TopicConfig>[] = [
  { title: 'Name', cell: ({ name }) => name },
  { title: 'Value', kind: 'wide', cell: ({ value }) => <code>{value}</code> },
  { title: 'Source', cell: ({ isSet }) => (isSet ? <Badge tone="good">this topic</Badge> : <small>inherited</small>) },
];

export function Configs({ configs, id, namespace }: TopicReply): VNode {
  if (!configs) return <Empty title="Not allowed">Ask an administrator for DescribeConfigs on this topic.</Empty>;
  const rows = configs.toSorted((a, b) => Number(b.isSet) - Number(a.isSet));
  return (
    <Card
      title="Configs"
      aside={<small>{`Topic id ${id}${namespace ? `, in the namespace ${namespace}` : ''}`}</small>}
    >
      <Table columns={COLUMNS} rows={rows} keyOf={({ name }) => name} />
    </Card>
  );
}
