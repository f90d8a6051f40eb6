// Ctrl-C, for commands that have something to do before they end.
import { constants } from 'node:os';
import { CommanderError } from 'commander';
import { VarveError } from '../system/errors.ts';
import { note } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Ctrl-C reaches a command under npm twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

type Work = (stopped: AbortSignal) => Promise<void>;

/** A first signal only aborts `stopped`, so that the work can say how far it got. A second ends the process at once. */
export async function untilStopped(
  work: Work,
  reasonFor: (name: NodeJS.Signals) => Error = () => new VarveError('usage', 'Stopped by a signal.'),
): Promise<void> {
  const stopping = new AbortController();
  const stopListening = (): void => SIGNALS.forEach((name) => process.off(name, listener));
  function listener(name: NodeJS.Signals): void {
    if (stopping.signal.aborted) return;
    setTimeout(stopListening, ECHO_MS).unref();
    stopping.abort(reasonFor(name));
  }
  SIGNALS.forEach((name) => process.on(name, listener));
  try {
    await work(stopping.signal);
  } finally {
    // After a stop, the echo could still come before the report is out.
    if (!stopping.signal.aborted) stopListening();
  }
}

/** For work that must tidy up. Once it has, the command ends with the signal's exit code. */
export function interruptible(work: Work): Promise<void> {
  return untilStopped(
    (stopped) => work(stopped).then(() => stopped.throwIfAborted()),
    (name) => {
      note('\nStopping, and removing what was made. Ctrl-C again ends at once.');
      return new CommanderError(128 + constants.signals[name], 'varve.interrupted', 'It was interrupted.');
    },
  );
}
