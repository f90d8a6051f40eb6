// A partition's offsets from zero to its end, coloured by where each is kept.
import type { VNode } from 'preact';
import type { HistoryRange, PartitionDetail } from '../../manage/replies.ts';
import { formatNumber, formatSize } from '../lib/format.ts';
import { linkTo } from '../lib/place.ts';

/** From oldest to newest, as they lie in the picture. */
const TIERS: Record<HistoryRange['tier'], string> = {
  deleted: 'Deleted',
  archive: 'Archive',
  both: 'Disk and archive',
  local: 'Disk',
  tail: 'Memory',
};

function describe({ tier, isMixed, baseOffset, endOffset, sizeBytes }: HistoryRange): string {
  const where = isMixed ? `Mostly ${TIERS[tier].toLowerCase()}` : TIERS[tier];
  const offsets = `${where}: offsets ${formatNumber(baseOffset)} to ${formatNumber(endOffset - 1)}`;
  return tier === 'deleted' ? offsets : `${offsets}, ${formatSize(sizeBytes)}`;
}

export function TierLegend(): VNode {
  return (
    <ul class="legend">
      {Object.entries(TIERS).map(([tier, label]) => (
        <li>
          <i data-tier={tier} />
          {label}
        </li>
      ))}
    </ul>
  );
}

export function History({ topic, partition, history, endOffset }: PartitionDetail & { topic: string }): VNode {
  if (history.length === 0) return <div class="history unused">No records yet</div>;
  return (
    <div class="history" role="group" aria-label={`History of partition ${partition}`}>
      {history.map((range) => {
        const { tier, baseOffset: from } = range;
        const share = (range.endOffset - from) / endOffset;
        // A hundred ranges in each row would bury the keyboard. The row's own link serves it.
        return (
          <a
            data-tier={tier}
            style={{ flexGrow: share * 1000 }}
            href={tier === 'deleted' ? undefined : linkTo(['topics', topic, 'records'], { partition, from })}
            tabIndex={-1}
            title={describe(range)}
            aria-label={describe(range)}
          >
            <span>{formatNumber(from)}</span>
          </a>
        );
      })}
    </div>
  );
}
