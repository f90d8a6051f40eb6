import type { ExecutionContext } from 'ava';
import type { CheckupSettings, Finding, Status } from '../../src/doctor/checkup.ts';
import { examine, type DoctorPorts } from '../../src/doctor/examine.ts';
import { resolveOptions, type BrokerOptionsInput } from '../../src/options.ts';
import { temporaryFolder } from '../support/broker.ts';
import { watchedDisk } from '../support/watched-disk.ts';

/** Most cases are not about the disk's speed, and need not write 32 MiB to learn it. */
export const quickDisk = watchedDisk(async ({ action }, run) => (action === 'write' ? undefined : run()));

/** Examines, by default a fresh folder on free ports. */
export async function doctor(
  t: ExecutionContext,
  options: BrokerOptionsInput = {},
  ports: Partial<DoctorPorts> = {},
  settings: Partial<CheckupSettings> = {},
) {
  const dataDir = options.dataDir ?? (await temporaryFolder(t));
  const resolved = resolveOptions({ port: 0, adminPort: 0, ...options, dataDir });
  const findings = await examine(resolved, { timeoutMs: 120_000, ...settings }, { disk: quickDisk, ...ports });
  const find = (check: string): Finding | undefined => findings.find((each) => each.check === check);
  return {
    findings,
    find,
    failed: findings.filter(({ status }) => status === 'failed'),
    says(check: string, status: Status, message: RegExp) {
      t.is(find(check)?.status, status, JSON.stringify(find(check) ?? findings));
      t.regex(find(check)?.message, message);
    },
  };
}
