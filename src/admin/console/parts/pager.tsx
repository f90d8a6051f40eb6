import type { ComponentChildren, VNode } from 'preact';
import { goTo } from '../lib/place.ts';

interface PagerProps {
  /** By label. One without a link is greyed out. */
  steps: Record<string, string | false>;
  children?: ComponentChildren;
}

export function Pager({ steps, children }: PagerProps): VNode {
  return (
    <nav class="pager" aria-label="Pages">
      <span>{children}</span>
      {Object.entries(steps).map(([label, link]) => (
        <button disabled={!link} onClick={() => link && goTo(link)}>
          {label}
        </button>
      ))}
    </nav>
  );
}

interface ForwardProps {
  /** Where this page starts and where the next does, or null for the first and after the last. */
  start: string | null;
  next: string | number | null;
  linkFrom: (start?: string | number) => string;
}

/** For a list that the broker pages one way. The browser's back button goes the other. */
export function ForwardPager({ start, next, linkFrom }: ForwardProps): VNode | null {
  if (start === null && next === null) return null;
  return <Pager steps={{ 'First page': start !== null && linkFrom(), 'Next page': next !== null && linkFrom(next) }} />;
}
