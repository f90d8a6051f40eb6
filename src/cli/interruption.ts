import { constants } from 'node:os';
import { CommanderError } from 'commander';
import { note } from './output.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Ctrl-C reaches a command under npm twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

/**
 * For work that must tidy up. A first signal aborts it, and the command ends with that signal's exit code once the work
 * has. A second ends the process at once.
 */
export async function interruptible(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const stopping = new AbortController();
  const stopListening = (): void => SIGNALS.forEach((name) => process.off(name, listener));
  function listener(name: NodeJS.Signals): void {
    if (stopping.signal.aborted) return;
    note('\nStopping, and removing what was made. Ctrl-C again ends at once.');
    setTimeout(stopListening, ECHO_MS).unref();
    stopping.abort(new CommanderError(128 + constants.signals[name], 'varve.interrupted', 'It was interrupted.'));
  }
  SIGNALS.forEach((name) => process.on(name, listener));
  await work(stopping.signal).finally(stopListening);
  stopping.signal.throwIfAborted();
}
