import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TopicReply } from '../../manage/replies.ts';
import { withQuery } from '../lib/api.ts';
import { topicPath } from '../lib/paths.ts';
import { linkTo } from '../lib/place.ts';
import { useAction } from '../lib/use-action.ts';
import { useReply } from '../lib/use-reply.ts';
import { useUser } from '../lib/user.ts';
import { Heading } from '../parts/layout.tsx';
import { Loaded } from '../parts/notice.tsx';
import { Browser } from '../records/browser.tsx';
import { LiveTail } from '../records/live-tail.tsx';
import { Configs } from '../topic/configs.tsx';
import { Offload, OffloadOutcome, type Offloading } from '../topic/offload.tsx';
import { Partitions } from '../topic/partitions.tsx';

const TABS = { partitions: 'Partitions', records: 'Records', live: 'Live tail', configs: 'Configs' };

interface TopicProps {
  name: string;
  tab: string | undefined;
  query: URLSearchParams;
}

export function TopicPage({ name, tab: asked = '', query }: TopicProps): VNode {
  const tab = Object.hasOwn(TABS, asked) ? asked : 'partitions';
  const from = tab === 'partitions' ? query.get('from') : null;
  const path = withQuery(topicPath(name), { from: from ?? undefined, limit: 50 });
  const topic = useReply<TopicReply>(path, { everyMs: tab === 'partitions' ? 3000 : undefined });
  const offload: Offloading = useAction();
  const [isAsking, setAsking] = useState(false);
  const { mayOffload } = useUser();

  function ask(): void {
    if (!offload.isBusy) offload.clear();
    setAsking(true);
  }

  function contentOf(reply: TopicReply): VNode {
    if (tab === 'records') return <Browser topic={reply} query={query} />;
    if (tab === 'live') return <LiveTail topic={reply} query={query} />;
    return tab === 'configs' ? <Configs {...reply} /> : <Partitions topic={reply} from={from} />;
  }

  return (
    <>
      <Heading title={name} parent={{ label: 'Topics', link: linkTo(['topics']) }}>
        {mayOffload && topic.reply && <button onClick={ask}>Offload…</button>}
      </Heading>
      <nav class="tabs" aria-label="Views of the topic">
        {Object.entries(TABS).map(([id, label]) => (
          <a href={linkTo(['topics', name, id])} aria-current={id === tab ? 'page' : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {isAsking ? (
        <Offload topic={name} action={offload} onDone={topic.reload} onClose={() => setAsking(false)} />
      ) : (
        <OffloadOutcome {...offload} />
      )}
      <Loaded from={topic}>{contentOf}</Loaded>
    </>
  );
}
