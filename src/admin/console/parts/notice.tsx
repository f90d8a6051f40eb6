// What stands in the place of data: that it is on its way, that there is none, or why it cannot be had.
import type { ComponentChildren, VNode } from 'preact';
import { isPassing, type Loading } from '../lib/use-reply.ts';

const TITLES: Record<string, string> = {
  away: 'The broker does not answer',
  unavailable: 'Not available just now',
  'sign-in': 'Not signed in',
  denied: 'Not allowed',
  missing: 'Not found',
  damaged: 'Stored data is damaged',
  usage: 'The broker refused this request',
};

interface NoticeProps {
  tone: 'good' | 'warn' | 'bad';
  title?: string;
  children: ComponentChildren;
}

export function Notice({ tone, title, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'good' ? 'status' : 'alert'}>
      {title && <strong>{title}</strong>}
      <span>{children}</span>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

interface LoadedProps<Reply> {
  from: Loading<Reply>;
  children: (reply: Reply) => ComponentChildren;
  /** Another notice on the page tells of a broker that is away. */
  isQuiet?: boolean;
}

export function Loaded<Reply>({ from, children, isQuiet }: LoadedProps<Reply>): VNode {
  const { reply, isStale, failure, reload } = from;
  return (
    <>
      {failure && !(isQuiet && failure.kind === 'away') && (
        <Notice tone={isPassing(failure) ? 'warn' : 'bad'} title={TITLES[failure.kind] ?? 'The broker failed'}>
          {failure.message}{' '}
          {isPassing(failure) ? (
            `The console keeps trying${reply === undefined ? '' : ', and shows what it last knew'}.`
          ) : (
            <button class="link" onClick={reload}>
              Try again
            </button>
          )}
        </Notice>
      )}
      {reply === undefined && !failure && (
        <div class="loading" role="status">
          Loading…
        </div>
      )}
      {isStale && <div class="stale" role="progressbar" aria-label="Loading" />}
      {reply !== undefined && children(reply)}
    </>
  );
}
