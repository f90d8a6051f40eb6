// The state of something that the user has asked the broker to do.
import { useState } from 'preact/hooks';

export interface Action<Result> {
  isBusy: boolean;
  result?: Result;
  error?: string;
  run: (work: () => Promise<Result>) => void;
  clear: () => void;
}

export function useAction<Result>(): Action<Result> {
  const [state, setState] = useState<{ isBusy: boolean; result?: Result; error?: string }>({ isBusy: false });

  async function attempt(work: () => Promise<Result>): Promise<void> {
    setState({ isBusy: true });
    try {
      setState({ isBusy: false, result: await work() });
    } catch (error) {
      const { kind, message } = error as Error & { kind?: string };
      setState({ isBusy: false, error: kind === 'away' ? `The broker did not answer. ${message}` : message });
    }
  }

  return {
    ...state,
    run: (work) => void (state.isBusy || attempt(work)),
    clear: () => setState({ isBusy: false }),
  };
}
