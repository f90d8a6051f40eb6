// The pieces that pages are laid out with.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';

interface HeadingProps {
  title: string;
  parent?: { label: string; link: string };
  children?: ComponentChildren;
}

export function Heading({ title, parent, children }: HeadingProps): VNode {
  useEffect(() => void (document.title = `${title} · Varve`), [title]);
  return (
    <header class="heading">
      <div>
        {parent && <a href={parent.link}>{parent.label}</a>}
        <h1>{title}</h1>
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

interface CardProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Figures({ children }: { children: ComponentChildren }): VNode {
  return <div class="figures">{children}</div>;
}

interface FigureProps {
  label: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}

export function Figure({ label, value, children }: FigureProps): VNode {
  return (
    <div class="figure" role="group" aria-label={label}>
      <span>{label}</span>
      <strong>{value}</strong>
      <small>{children}</small>
    </div>
  );
}

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A bar beside a figure that says the same. */
export function Meter({ share, tone = 'good' }: { share: number; tone?: Tone }): VNode {
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      <i style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}
