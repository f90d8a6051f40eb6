import type { VNode } from 'preact';
import type { StatusReply } from '../../manage/replies.ts';
import { formatDuration } from '../lib/format.ts';
import { linkTo } from '../lib/place.ts';
import { useReply } from '../lib/use-reply.ts';
import { useUser } from '../lib/user.ts';
import { Charts } from '../overview/charts.tsx';
import { StatusFigures } from '../overview/figures.tsx';
import { Gateways } from '../overview/gateways.tsx';
import { Card, Heading } from '../parts/layout.tsx';
import { Empty, Loaded, Notice } from '../parts/notice.tsx';

const ROLES = { single: 'One machine', gateway: 'Gateway of a cluster', 'read-only': 'Read-only broker' };

function Facts({ role, version, uptimeMs, address, archive, disk, clusterId }: StatusReply): VNode {
  const facts = {
    'Kafka clients connect to': address,
    Archive: archive.location,
    'Data directory': disk.path,
    'Cluster id': clusterId,
  };
  return (
    <Card title={ROLES[role]} aside={<small>{`Varve ${version}, up for ${formatDuration(uptimeMs)}`}</small>}>
      <dl class="facts">
        {Object.entries(facts).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function Status(): VNode {
  const status = useReply<StatusReply>('status', { everyMs: 5000 });
  const { reply } = status;
  return (
    <>
      <Loaded from={status}>
        {(known) => (
          <>
            {known.problems.map((problem) => (
              <Notice tone="bad">{problem}</Notice>
            ))}
            <StatusFigures {...known} />
          </>
        )}
      </Loaded>
      <Charts />
      {reply?.gateways && <Gateways gateways={reply.gateways} ownId={reply.nodeId} />}
      {reply && <Facts {...reply} />}
    </>
  );
}

export function OverviewPage(): VNode {
  return (
    <>
      <Heading title="Overview" />
      {useUser().mayDescribeCluster ? (
        <Status />
      ) : (
        <Empty title="The overview needs Describe on the cluster">
          Ask an administrator for it, or go on to your <a href={linkTo(['topics'])}>topics</a> and{' '}
          <a href={linkTo(['groups'])}>groups</a>.
        </Empty>
      )}
    </>
  );
}
