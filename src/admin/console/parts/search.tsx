// A search field whose text is kept in the URL, a moment after the last key.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { goTo } from '../lib/place.ts';

const PAUSE_MS = 250;

interface SearchProps {
  label: string;
  value: string;
  linkFor: (search: string) => string;
}

export function Search({ label, value, linkFor }: SearchProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number>(undefined);
  const sent = useRef<string>(undefined);

  // The URL wins after a link or the back button, but its echo must not undo the keys that came since.
  useLayoutEffect(() => {
    if (value !== sent.current) input.current!.value = value;
    sent.current = undefined;
  }, [value]);

  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target === input.current) return;
      event.preventDefault();
      input.current!.focus();
    }
    addEventListener('keydown', onKey);
    return () => {
      removeEventListener('keydown', onKey);
      clearTimeout(timer.current);
    };
  }, []);

  function onInput(): void {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => goTo(linkFor((sent.current = input.current!.value)), 'replace'), PAUSE_MS);
  }

  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={`${label} (press /)`}
      maxLength={249}
      onInput={onInput}
    />
  );
}
