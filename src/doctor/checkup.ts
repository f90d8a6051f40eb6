// Runs checks one after another, each within a time limit, and keeps what they find.
import { messageOf, VarveError } from '../system/errors.ts';

/** With a `warning` the broker works, but is slow or at risk. After `failed` it would not start, or not work. */
export type Status = 'ok' | 'warning' | 'failed' | 'skipped';

export interface Verdict {
  status: Status;
  /** What was found, and unless all is well, what to do. */
  message: string;
}

export interface Finding extends Verdict {
  check: string;
}

/** A text means that all is well. A failure is thrown. */
export type Probe = () => string | Verdict | Promise<string | Verdict>;

export const warning = (message: string): Verdict => ({ status: 'warning', message });
export const skipped = (message: string): Verdict => ({ status: 'skipped', message });

export function fail(message: string): never {
  throw new VarveError('usage', message);
}

export interface CheckupSettings {
  timeoutMs: number;
  /** Ends the check at work, and leaves out all further ones but those that tidy up. */
  signal?: AbortSignal;
  onStart?: (check: string) => void;
}

/** The checks of one part, such as the disk. Each resolves with whether those that depend on it may run. */
export interface Part {
  check(name: string, probe: Probe): Promise<boolean>;
  /** Runs even after an interruption. `byHand` says what to do if it does not end. */
  tidy(name: string, probe: Probe, byHand: string): Promise<boolean>;
  skip(reason: string, ...names: string[]): void;
}

export class Checkup {
  readonly findings: Finding[] = [];
  readonly #settings: CheckupSettings;

  constructor(settings: CheckupSettings) {
    this.#settings = settings;
  }

  /** `cure` follows a failure that names none: a silence, or an error of the system's. */
  part(part: string, cure: string): Part {
    const { signal } = this.#settings;
    return {
      check: async (name, probe) => !signal?.aborted && this.#run(`${part}.${name}`, probe, cure, signal),
      tidy: (name, probe, byHand) => this.#run(`${part}.${name}`, probe, `${cure} ${byHand}`),
      skip: (reason, ...names) => {
        if (!signal?.aborted)
          this.findings.push(...names.map((name) => ({ check: `${part}.${name}`, ...skipped(reason) })));
      },
    };
  }

  async #run(check: string, probe: Probe, cure: string, signal?: AbortSignal): Promise<boolean> {
    const { timeoutMs, onStart } = this.#settings;
    onStart?.(check);
    const over = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const verdict = await new Promise<string | Verdict>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`It did not end within ${timeoutMs / 1000} s (--timeout)`)), timeoutMs);
      signal?.addEventListener('abort', () => resolve(skipped('It was interrupted.')), { signal: over.signal });
      Promise.resolve().then(probe).then(resolve, reject);
    }).then(
      (found): Verdict => (typeof found === 'string' ? { status: 'ok', message: found } : found),
      (error): Verdict => ({
        status: 'failed',
        message: error instanceof VarveError ? error.message : `${messageOf(error).replace(/\.$/, '')}. ${cure}`,
      }),
    );
    clearTimeout(timer);
    over.abort();
    this.findings.push({ check, ...verdict });
    return verdict.status === 'ok' || verdict.status === 'warning';
  }
}
