// Finds out who the user is, and then shows the sign-in form or the console.
import { render, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { ConsoleSession } from '../console-session.ts';
import { SIGNED_OUT } from './lib/api.ts';
import { currentTicket, keepTicket } from './lib/ticket.ts';
import { useReply } from './lib/use-reply.ts';
import { UserContext } from './lib/user.ts';
import { SESSION, SignIn } from './pages/sign-in.tsx';
import { Loaded } from './parts/notice.tsx';
import { Shell } from './shell.tsx';

function App(): VNode {
  const session = useReply<ConsoleSession>(SESSION);
  const { reply, reload } = session;
  useEffect(() => addEventListener(SIGNED_OUT, reload), []);

  function signOut(): void {
    keepTicket(undefined);
    // Nothing that the user has seen stays in the page's memory.
    location.reload();
  }

  if (!reply) {
    return (
      <main class="alone">
        <Loaded from={session}>{() => null}</Loaded>
      </main>
    );
  }
  if (!reply.user) return <SignIn hasEnded={currentTicket() !== undefined} onSignIn={reload} />;
  return (
    <UserContext.Provider value={reply.user}>
      <Shell onSignOut={reply.ticket ? signOut : undefined} />
    </UserContext.Provider>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
