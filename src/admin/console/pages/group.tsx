import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupReply, RewindReply } from '../../manage/replies.ts';
import { GroupState } from '../group/labels.tsx';
import { describeMoves, Rewind } from '../group/rewind.tsx';
import { Members, Offsets } from '../group/tables.tsx';
import { withQuery } from '../lib/api.ts';
import { formatCount, formatName, formatNumber } from '../lib/format.ts';
import { groupPath } from '../lib/paths.ts';
import { linkTo } from '../lib/place.ts';
import { useReply } from '../lib/use-reply.ts';
import { Card, Figure, Figures, Heading } from '../parts/layout.tsx';
import { Loaded, Notice } from '../parts/notice.tsx';
import { ForwardPager } from '../parts/pager.tsx';

export function GroupPage({ id, query }: { id: string; query: URLSearchParams }): VNode {
  const from = query.get('from');
  const path = withQuery(groupPath(id), { from: from ?? undefined, limit: 100 });
  const group = useReply<GroupReply>(path, { everyMs: 3000 });
  const [isAsking, setAsking] = useState(false);
  const [done, setDone] = useState<RewindReply>();

  function onDone(reply: RewindReply): void {
    setDone(reply);
    group.reload();
  }

  return (
    <>
      <Heading title={formatName(id)} parent={{ label: 'Groups', link: linkTo(['groups']) }}>
        {group.reply && <button onClick={() => setAsking(true)}>Rewind…</button>}
      </Heading>
      {done && <Notice tone="good">Rewound {describeMoves(done)}. Start the group's consumers to go on.</Notice>}
      <Loaded from={group}>
        {(reply) => (
          <>
            <Figures>
              <Figure label="State" value={<GroupState state={reply.state} />}>
                Coordinated by node {reply.coordinator}
              </Figure>
              <Figure label="Lag" value={formatNumber(reply.lag)}>
                records, in {formatCount(reply.partitionCount, 'partition')}
              </Figure>
              <Figure label="Members" value={formatNumber(reply.memberCount)} />
              <Figure label="Protocol" value={reply.type}>
                {reply.assignor}
              </Figure>
            </Figures>
            <Card title="Offsets">
              <Offsets {...reply} />
              <ForwardPager
                start={from}
                next={reply.next}
                linkFrom={(start) => linkTo(['groups', id], { from: start })}
              />
            </Card>
            <Card title="Members">
              <Members {...reply} />
            </Card>
            {isAsking && <Rewind group={reply} onDone={onDone} onClose={() => setAsking(false)} />}
          </>
        )}
      </Loaded>
    </>
  );
}
