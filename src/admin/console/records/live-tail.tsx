import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { TopicReply } from '../../manage/replies.ts';
import type { ShownRecord } from '../../records/replies.ts';
import { withQuery } from '../lib/api.ts';
import { formatCount } from '../lib/format.ts';
import { topicPath } from '../lib/paths.ts';
import { goTo, linkTo } from '../lib/place.ts';
import { Badge, type Tone } from '../parts/layout.tsx';
import { Empty, Notice } from '../parts/notice.tsx';
import { RecordList } from './list.tsx';
import { PartitionField } from './partition-field.tsx';
import { KEPT_RECORDS, NOTHING_YET, TailFeed, type TailView } from './tail-feed.ts';

/** However fast records come, the page is drawn no more often than this. */
const DRAW_MS = 250;
const TONES: Record<TailView['state'], Tone> = {
  connecting: 'plain',
  live: 'good',
  reconnecting: 'warn',
  ended: 'bad',
};

function summaryOf({ receivedCount, skippedCount, hasGap }: TailView): string {
  const parts = [
    `${formatCount(receivedCount, 'record')} received.`,
    receivedCount > KEPT_RECORDS && `The newest ${KEPT_RECORDS} are kept.`,
    skippedCount > 0 && `${formatCount(skippedCount, 'offset')} skipped to keep up.`,
    hasGap && 'What came while the connection was lost is under Records.',
  ];
  return parts.filter(Boolean).join(' ');
}

export function LiveTail({ topic, query }: { topic: TopicReply; query: URLSearchParams }): VNode {
  const { name, partitionCount } = topic;
  const partition = query.get('partition') ?? '';
  const [view, setView] = useState(NOTHING_YET);
  /** What was on the screen when the user paused. */
  const [held, setHeld] = useState<ShownRecord[]>();
  const [round, setRound] = useState(0);
  const { state, problem } = view;
  const records = held ?? view.records;

  useEffect(() => {
    const feed = new TailFeed(withQuery(topicPath(name, '/tail'), { partition }));
    const timer = setInterval(() => document.hidden || setView(feed.view), DRAW_MS);
    setView(feed.view);
    setHeld(undefined);
    return () => {
      clearInterval(timer);
      feed.stop();
    };
  }, [partition, round]);

  const choose = (to: string): void => goTo(linkTo(['topics', name, 'live'], { partition: to }));
  return (
    <>
      <div class="toolbar">
        <PartitionField count={partitionCount} value={partition} offersAll onChange={choose} />
        {state === 'ended' ? (
          <button onClick={() => setRound(round + 1)}>Start again</button>
        ) : (
          <button onClick={() => setHeld(held ? undefined : records)}>{held ? 'Resume' : 'Pause'}</button>
        )}
      </div>
      {state === 'ended' && <Notice tone="bad">{problem}</Notice>}
      {state === 'reconnecting' && (
        <Notice tone="warn" title="The connection is lost">
          {problem ?? 'Check that the broker is running, and that any proxy passes WebSockets.'} The console keeps
          trying.
        </Notice>
      )}
      <div class="card">
        <div class="pager">
          <Badge tone={held ? 'plain' : TONES[state]}>{held ? 'paused' : state}</Badge>
          <span>{summaryOf(view)}</span>
        </div>
        {records.length > 0 && (
          <RecordList topic={name} records={records} showsPartition onOpen={() => setHeld(records)} />
        )}
        {records.length === 0 && state === 'live' && (
          <Empty title="Waiting for records">
            New ones appear here. Try <code>echo hello | varve produce {name}</code>.
          </Empty>
        )}
      </div>
    </>
  );
}
