// Asks before a change. The browser's own dialog holds the focus, closes on Escape, and gives the focus back.
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Action } from '../lib/use-action.ts';
import { Notice } from './notice.tsx';

interface ConfirmProps {
  title: string;
  /** The label of the button that goes ahead. */
  verb: string;
  action: Pick<Action<unknown>, 'isBusy' | 'error'>;
  /** Gets a way to close the dialog. */
  onConfirm: (close: () => void) => void;
  onClose: () => void;
  children: ComponentChildren;
}

export function Confirm({ title, verb, action, onConfirm, onClose, children }: ConfirmProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        // A key that is held down must not answer a question that it has only just raised.
        onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
        onSubmit={(event) => {
          event.preventDefault();
          onConfirm(close);
        }}
      >
        <h2>{title}</h2>
        {children}
        {action.error && <Notice tone="bad">{action.error}</Notice>}
        <footer>
          <button type="button" onClick={close}>
            {action.isBusy ? 'Hide' : 'Cancel'}
          </button>
          <button class="primary" aria-busy={action.isBusy}>
            {action.isBusy ? 'Working…' : verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
