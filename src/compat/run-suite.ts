import pLimit from 'p-limit';
import { describeFailure } from './errors.ts';
import type { Case } from './feature.ts';
import { Names } from './names.ts';
import { runCase } from './run-case.ts';
import type { Target } from './target.ts';

/** Most of a case is waiting, for a rebalance above all. */
const PARALLEL_CASES = 12;

export interface Outcome {
  feature: string;
  title: string;
  /** `skipped` if the run was stopped before it ended. */
  status: 'passed' | 'failed' | 'skipped';
  problem?: string;
}

export interface SuiteSettings {
  caseTimeoutMs: number;
  signal: AbortSignal;
  onOutcome?: (outcome: Outcome) => void;
}

export interface SuiteReport {
  outcomes: Outcome[];
  /** Set if topics or groups whose names start with `prefix` may remain. */
  leftBehind?: { prefix: string; problem: string };
}

async function outcomeOf(each: Case, target: Target, names: Names, settings: SuiteSettings): Promise<Outcome> {
  const { feature, title } = each;
  const { caseTimeoutMs, signal } = settings;
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(new Error('It did not end within --timeout.')), caseTimeoutMs);
  try {
    await runCase(each, target, names, AbortSignal.any([signal, overdue.signal]));
    return { feature, title, status: 'passed' };
  } catch (error) {
    if (signal.aborted && error === signal.reason) return { feature, title, status: 'skipped' };
    return { feature, title, status: 'failed', problem: describeFailure(error) };
  } finally {
    clearTimeout(timer);
  }
}

/** Runs the cases, and then removes what they made, however they ended. */
export async function runSuite(cases: Case[], target: Target, settings: SuiteSettings): Promise<SuiteReport> {
  const names = new Names();
  const limit = pLimit(PARALLEL_CASES);
  const outcomes = await Promise.all(
    cases.map((each) =>
      limit(async () => {
        const outcome = await outcomeOf(each, target, names, settings);
        settings.onOutcome?.(outcome);
        return outcome;
      }),
    ),
  );
  return names.remove(target).then(
    () => ({ outcomes }),
    (error: unknown) => ({ outcomes, leftBehind: { prefix: names.prefix, problem: describeFailure(error) } }),
  );
}
