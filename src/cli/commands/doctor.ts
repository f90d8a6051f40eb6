import type { Finding } from '../../doctor/checkup.ts';
import { examine } from '../../doctor/examine.ts';
import { parseValue } from '../../options.ts';
import { duration } from '../../options/values.ts';
import { optionsFrom } from '../broker-options.ts';
import { interruptible } from '../interruption.ts';
import { formatCount, formatTable, show } from '../output.ts';
import { Progress } from '../progress.ts';
import { refuse } from '../refuse.ts';

function report(findings: Finding[]): string {
  const rows = findings.map(({ check, status, message }) => [check, status === 'failed' ? 'FAILED' : status, message]);
  return formatTable([['CHECK', 'RESULT', 'FOUND'], ...rows]);
}

export async function doctor({ json, timeout, ...flags }: Record<string, string | boolean>): Promise<void> {
  const timeoutMs = parseValue(duration('1ms', '24d'), timeout, '--timeout');
  const options = optionsFrom(flags);
  await interruptible(async (signal) => {
    const progress = new Progress();
    let current = '';
    const ticker = setInterval(() => progress.show(`Checking ${current}`), 200);
    const findings = await examine(options, { timeoutMs, signal, onStart: (check) => (current = check) }).finally(
      () => {
        clearInterval(ticker);
        progress.clear();
      },
    );
    await show({ json: json === true }, findings, () => report(findings));
    const failed = findings.filter(({ status }) => status === 'failed').map(({ check }) => check);
    if (failed.length === 0 || signal.aborted) return;
    refuse(`${formatCount(failed.length, 'check')} failed: ${failed.join(', ')}.`);
  });
}
