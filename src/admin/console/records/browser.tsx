// A page of one partition's records, from whichever tier holds them. The URL says where it starts.
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { TopicReply } from '../../manage/replies.ts';
import type { RecordPage } from '../../records/replies.ts';
import { withQuery, type Query } from '../lib/api.ts';
import { formatNumber, formatTime } from '../lib/format.ts';
import { topicPath } from '../lib/paths.ts';
import { goTo, linkTo } from '../lib/place.ts';
import { readTime, TIME_EXAMPLE } from '../lib/read-time.ts';
import { useAction } from '../lib/use-action.ts';
import { useReply } from '../lib/use-reply.ts';
import { Empty, Loaded, Notice } from '../parts/notice.tsx';
import { Pager } from '../parts/pager.tsx';
import { RecordList } from './list.tsx';
import { PartitionField } from './partition-field.tsx';

function readSeek(text: string): Query {
  const offset = text.replaceAll(',', '').trim();
  return /^\d*$/.test(offset) ? { from: offset } : { time: readTime(text) };
}

function NoRecords({ startOffset, endOffset, next }: RecordPage): VNode {
  if (startOffset === endOffset) {
    return <Empty title="This partition has no records">Choose another, or wait for some under Live tail.</Empty>;
  }
  const advice = next === null ? 'That is past the newest record. Try Older.' : 'Go on with Older or Newer.';
  return <Empty title="No records here">{advice}</Empty>;
}

export function Browser({ topic, query }: { topic: TopicReply; query: URLSearchParams }): VNode {
  const { name, partitionCount } = topic;
  const firstInUse = topic.partitions.find(({ startOffset, endOffset }) => endOffset > startOffset);
  const partition = query.get('partition') || String(firstInUse?.partition ?? 0);
  const [from, time, before] = ['from', 'time', 'before'].map((key) => query.get(key) ?? undefined);
  const path = withQuery(topicPath(name, '/records'), { partition, from, time, before, limit: 50 });
  const page = useReply<RecordPage>(path);
  const link = (where?: Query): string => linkTo(['topics', name, 'records'], { partition, ...where });

  const [text, setText] = useState('');
  const seeking = useAction<void>();
  useLayoutEffect(() => {
    setText(time ? formatTime(Number(time)) : from === 'earliest' ? '' : (from ?? ''));
    seeking.clear();
  }, [path]);

  function seek(event: Event): void {
    event.preventDefault();
    seeking.run(() => Promise.resolve(goTo(link(readSeek(text)))));
  }

  function pagerOf({ startOffset, endOffset, previous, next }: RecordPage): VNode {
    const steps = {
      Earliest: previous !== null && link({ from: 'earliest' }),
      Older: previous !== null && link({ before: previous }),
      Newer: next !== null && link({ from: next }),
      Newest: !!(from ?? time ?? before) && link(),
    };
    const extent = `The partition has offsets ${formatNumber(startOffset)} to ${formatNumber(endOffset - 1)}`;
    return <Pager steps={steps}>{endOffset > startOffset && extent}</Pager>;
  }

  return (
    <>
      <form class="toolbar" onSubmit={seek}>
        <PartitionField
          count={partitionCount}
          value={partition}
          onChange={(to) => goTo(link({ partition: to, time }))}
        />
        <label>
          Offset or time (UTC)
          <input
            size={30}
            placeholder={`1200, or ${TIME_EXAMPLE}`}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <button class="primary">Seek</button>
        <button type="button" class="end" onClick={page.reload}>
          Refresh
        </button>
      </form>
      {seeking.error && <Notice tone="bad">That is not an offset or a time. {seeking.error}</Notice>}
      <Loaded from={page}>
        {(reply) => (
          <div class="card">
            {pagerOf(reply)}
            {reply.records.length > 0 ? <RecordList topic={name} records={reply.records} /> : <NoRecords {...reply} />}
          </div>
        )}
      </Loaded>
    </>
  );
}
