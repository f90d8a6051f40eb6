// Moves a group's offsets in two steps: a dry run shows what would change, and only then can it be confirmed.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { GroupReply, RewindReply, RewindRequest } from '../../manage/replies.ts';
import { call } from '../lib/api.ts';
import { formatCount, formatName, formatNumber } from '../lib/format.ts';
import { groupPath } from '../lib/paths.ts';
import { readTime, TIME_EXAMPLE } from '../lib/read-time.ts';
import { useAction } from '../lib/use-action.ts';
import { Confirm } from '../parts/confirm.tsx';
import { Notice } from '../parts/notice.tsx';
import { Table, type Column } from '../parts/table.tsx';

const MOST_MOVES_SHOWN = 100;

const COLUMNS: Column<RewindReply['moves'][number]>[] = [
  { title: 'Partition', kind: 'wide', cell: ({ topic, partition }) => `${topic} / ${partition}` },
  { title: 'From', kind: 'number', cell: ({ from }) => formatNumber(from) },
  { title: 'To', kind: 'number', cell: ({ to }) => formatNumber(to) },
];

export function describeMoves({ moves }: RewindReply): string {
  const lag = moves.reduce((sum, move) => sum + move.lag, 0);
  return `${formatCount(moves.length, 'partition')}, with ${formatCount(lag, 'record')} to read`;
}

function Plan(plan: RewindReply): VNode {
  const { moves } = plan;
  return (
    <>
      <p>This moves {describeMoves(plan)}.</p>
      {moves.some(({ from, to }) => from !== null && to > from) && (
        <Notice tone="warn">Some offsets move forward, so the group will skip records that it has not read.</Notice>
      )}
      <div class="card plan">
        <Table
          columns={COLUMNS}
          rows={moves.slice(0, MOST_MOVES_SHOWN)}
          keyOf={(at) => `${at.topic} ${at.partition}`}
        />
      </div>
    </>
  );
}

interface RewindProps {
  group: GroupReply;
  onDone: (reply: RewindReply) => void;
  onClose: () => void;
}

export function Rewind({ group, onDone, onClose }: RewindProps): VNode {
  const [choice, setChoice] = useState({ isByTime: false, time: '', topic: '' });
  const [plan, setPlan] = useState<{ choice: typeof choice; reply: RewindReply }>();
  const action = useAction<void>();
  const { isByTime, time, topic } = choice;
  const choose = (change: Partial<typeof choice>): void => setChoice({ ...choice, ...change });
  // Any change of the choice takes the confirmation back.
  const isPlanned = plan?.choice === choice;

  async function send(close: () => void): Promise<void> {
    const to = isByTime ? { timeMs: readTime(time) } : 'earliest';
    const body: RewindRequest = { to, topics: topic ? [topic] : undefined, dryRun: !isPlanned };
    const reply = await call<RewindReply>(groupPath(group.id, '/rewind'), { body });
    if (reply.dryRun) return setPlan({ choice, reply });
    onDone(reply);
    close();
  }

  return (
    <Confirm
      title={`Rewind ${formatName(group.id)}`}
      verb={isPlanned ? 'Confirm rewind' : 'Preview'}
      action={action}
      onConfirm={(close) => action.run(() => send(close))}
      onClose={onClose}
    >
      {group.memberCount > 0 && (
        <Notice tone="warn">Stop the group's consumers first. They would overwrite the new offsets.</Notice>
      )}
      <label class="choice">
        <input type="radio" name="to" checked={!isByTime} onChange={() => choose({ isByTime: false })} />
        To the earliest record
      </label>
      <label class="choice">
        <input type="radio" name="to" checked={isByTime} onChange={() => choose({ isByTime: true })} />
        To a time
      </label>
      {isByTime && (
        <label>
          Time (UTC)
          <input
            placeholder={TIME_EXAMPLE}
            value={time}
            onInput={(event) => choose({ time: event.currentTarget.value })}
          />
        </label>
      )}
      <label>
        Topic
        <select value={topic} onChange={(event) => choose({ topic: event.currentTarget.value })}>
          <option value="">All that the group has offsets in</option>
          {[...new Set(group.offsets.map((offset) => offset.topic))].map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      </label>
      {isPlanned && <Plan {...plan.reply} />}
    </Confirm>
  );
}
