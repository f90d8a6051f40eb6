// One record in full.
import type { VNode } from 'preact';
import type { Shown, ShownRecord } from '../../records/replies.ts';
import { call, download, withQuery } from '../lib/api.ts';
import { formatCount, formatSize } from '../lib/format.ts';
import { topicPath } from '../lib/paths.ts';
import { linkTo } from '../lib/place.ts';
import { useAction } from '../lib/use-action.ts';
import { Badge } from '../parts/layout.tsx';
import { Notice } from '../parts/notice.tsx';
import { Whole } from './shown.tsx';

export function Detail({ topic, record: brief }: { topic: string; record: ShownRecord }): VNode {
  const more = useAction<ShownRecord>();
  const saving = useAction<void>();
  const { partition, offset, key, value, headers, headerCount, isCut } = more.result ?? brief;
  const pathOf = (rest: string, part?: string): string =>
    withQuery(topicPath(topic, rest), { partition, offset, part });
  const error = more.error ?? saving.error;

  function section(part: 'key' | 'value', shown: Shown | null): VNode {
    const save = (): Promise<void> =>
      download(pathOf('/record/bytes', part), `${topic}-${partition}-${offset}.${part}`);
    return (
      <section aria-label={part}>
        <header>
          <h3>{part}</h3>
          {shown && <Badge>{`${shown.kind}, ${formatSize(shown.sizeBytes)}`}</Badge>}
          {!!shown?.sizeBytes && (
            <button class="link" onClick={() => saving.run(save)}>
              Download
            </button>
          )}
        </header>
        <Whole shown={shown} />
      </section>
    );
  }

  return (
    <div class="detail">
      {section('value', value)}
      <div>
        {section('key', key)}
        <section aria-label="headers">
          <h3>{formatCount(headerCount, 'header')}</h3>
          {headers.map((header) => (
            <div class="header">
              <Whole shown={header.key} />
              <Whole shown={header.value} />
            </div>
          ))}
        </section>
      </div>
      <footer>
        <a href={linkTo(['topics', topic, 'records'], { partition, from: offset })}>Link to this record</a>
        {isCut && more.result && <span class="muted">It is too large to show whole. A download has every byte.</span>}
        {isCut && !more.result && (
          <button class="link" aria-busy={more.isBusy} onClick={() => more.run(() => call(pathOf('/record')))}>
            Only the beginning is shown. Show more
          </button>
        )}
        {error && <Notice tone="bad">{error}</Notice>}
      </footer>
    </div>
  );
}
