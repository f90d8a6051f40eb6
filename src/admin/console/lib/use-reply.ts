// Keeps the reply to a GET up to date: one request at a time, and none while the tab is hidden.
import { useEffect, useState } from 'preact/hooks';
import { call, type Failure } from './api.ts';

const RETRY_MS = 2000;

export interface Loading<Reply> {
  /** The last that came, which stays while the broker is away. */
  reply?: Reply;
  /** The reply is that of the path before. It holds the page, and the focus, until the new one comes. */
  isStale: boolean;
  failure?: Failure;
  reload: () => void;
}

export function isPassing({ kind }: Failure): boolean {
  return kind === 'away' || kind === 'unavailable';
}

export interface Refresh<Reply> {
  /** Unset, it is read once. */
  everyMs?: number;
  /** For a request that builds on the reply before. */
  read?: (signal: AbortSignal, last: Reply | undefined) => Promise<Reply>;
}

export function useReply<Reply>(path: string, { everyMs, read }: Refresh<Reply> = {}): Loading<Reply> {
  const [state, setState] = useState<{ path: string; reply?: Reply; failure?: Failure }>({ path });
  const [round, setRound] = useState(0);
  const isStale = state.path !== path;

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let reply = isStale ? undefined : state.reply;
    let timer: number | undefined;

    async function load(): Promise<void> {
      let failure: Failure | undefined;
      try {
        reply = await (read ? read(signal, reply) : call<Reply>(path, { signal }));
      } catch (error) {
        failure = error as Failure;
        if (!isPassing(failure)) reply = undefined;
      }
      if (signal.aborted) return;
      setState({ path, reply, failure });
      // Asking again and again for what is denied would fill the broker's log.
      const waitMs = failure ? (isPassing(failure) ? RETRY_MS : undefined) : everyMs;
      if (waitMs !== undefined) timer = window.setTimeout(loadWhenSeen, waitMs);
    }

    function loadWhenSeen(): void {
      if (document.hidden) document.addEventListener('visibilitychange', loadWhenSeen, { once: true, signal });
      else void load();
    }

    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, everyMs, round]);

  const reload = (): void => setRound((last) => last + 1);
  return { reply: state.reply, isStale, failure: isStale ? undefined : state.failure, reload };
}
