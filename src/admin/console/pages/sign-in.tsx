import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ConsoleSession } from '../../console-session.ts';
import { call } from '../lib/api.ts';
import { keepTicket } from '../lib/ticket.ts';
import { useAction } from '../lib/use-action.ts';
import { Notice } from '../parts/notice.tsx';

export const SESSION = 'console/session';

function authorizationOf(form: FormData): string {
  const [name, password, token] = ['name', 'password', 'token'].map((field) => form.get(field) as string | null);
  if (token != null) {
    if (!/^[!-~]+$/.test(token.trim())) throw new Error('That is not a token. Paste it without "Bearer" or spaces.');
    return `Bearer ${token.trim()}`;
  }
  if (name!.includes(':')) throw new Error('A name with a colon cannot sign in here. Use a token or a certificate.');
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${name}:${password}`)))}`;
}

export function SignIn({ hasEnded, onSignIn }: { hasEnded: boolean; onSignIn: () => void }): VNode {
  const [usesToken, setUsesToken] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  const action = useAction<void>();
  useLayoutEffect(() => {
    document.title = 'Sign in · Varve';
    form.current!.querySelector('input')!.focus();
  }, [usesToken]);

  async function signIn(): Promise<void> {
    const authorization = authorizationOf(new FormData(form.current!));
    const { user, ticket } = await call<ConsoleSession>(SESSION, { authorization });
    if (!user) throw new Error(usesToken ? 'That token is not accepted.' : 'That name and password are not accepted.');
    keepTicket(ticket);
    onSignIn();
  }

  return (
    <main class="alone">
      <form
        class="card sign-in"
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          action.run(signIn);
        }}
      >
        <h1 class="brand">Sign in to Varve</h1>
        {hasEnded && !action.error && <Notice tone="warn">Your session has ended. Sign in again to go on.</Notice>}
        {!isSecureContext && <Notice tone="warn">This connection is not encrypted. Others may read it.</Notice>}
        {usesToken ? (
          <label key="token">
            Token <input name="token" type="password" autocomplete="off" required />
          </label>
        ) : (
          <>
            <label>
              Name <input name="name" autocomplete="username" autocapitalize="none" maxLength={512} required />
            </label>
            <label>
              Password{' '}
              <input name="password" type="password" autocomplete="current-password" maxLength={1024} required />
            </label>
          </>
        )}
        {action.error && <Notice tone="bad">{action.error}</Notice>}
        <button class="primary" aria-busy={action.isBusy}>
          Sign in
        </button>
        <button type="button" class="link" onClick={() => (setUsesToken(!usesToken), action.clear())}>
          {usesToken ? 'Use a name and password' : 'Use a token'}
        </button>
        <small>
          No account yet? On the broker's machine, run <code>varve users add NAME --administrator</code>.
        </small>
      </form>
    </main>
  );
}
