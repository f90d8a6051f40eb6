import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OffloadResult } from '../../../offload/archive.ts';
import { call } from '../lib/api.ts';
import { formatCount, formatSize } from '../lib/format.ts';
import type { Action } from '../lib/use-action.ts';
import { Confirm } from '../parts/confirm.tsx';
import { Notice } from '../parts/notice.tsx';

export type Offloading = Action<OffloadResult>;

interface OffloadProps {
  topic: string;
  action: Offloading;
  onDone: () => void;
  onClose: () => void;
}

export function Offload({ topic, action, onDone, onClose }: OffloadProps): VNode {
  const [evict, setEvict] = useState(false);

  async function offload(close: () => void): Promise<OffloadResult> {
    const result = await call<OffloadResult>('offload', { body: { topic, evict } });
    onDone();
    close();
    return result;
  }

  return (
    <Confirm
      title={`Offload ${topic}`}
      verb="Offload now"
      action={action}
      onConfirm={(close) => action.run(() => offload(close))}
      onClose={onClose}
    >
      <p>
        This seals what is in memory, and copies what is only on disk to the archive. Topics share segments, so others
        are archived too. Every record stays readable at its offset.
      </p>
      <label class="choice">
        <input type="checkbox" checked={evict} onChange={() => setEvict(!evict)} />
        Then free the disk of the segments that hold this topic
      </label>
    </Confirm>
  );
}

/** An offload can outlast its dialog. */
export function OffloadOutcome({ isBusy, error, result }: Offloading): VNode | null {
  if (isBusy) return <Notice tone="good">Offloading. It goes on if you leave this page.</Notice>;
  if (error) return <Notice tone="bad">{error}</Notice>;
  if (!result) return null;
  const { archivedSegments, archivedBytes, evictedSegments, evictedBytes } = result;
  return (
    <Notice tone="good">
      {archivedSegments > 0
        ? `Archived ${formatCount(archivedSegments, 'segment')} (${formatSize(archivedBytes)}).`
        : 'Everything was in the archive already.'}
      {evictedSegments > 0 && ` Freed ${formatSize(evictedBytes)} of disk.`}
    </Notice>
  );
}
