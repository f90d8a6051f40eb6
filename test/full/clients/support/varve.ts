import type { ExecutionContext } from 'ava';
import { startVarve, VARVE_MAIN, type Varve, type VarveSetup } from '../../../../tools/services/varve.ts';
import { linesOf, run } from './run.ts';

/** The built broker, which ends with the test. */
export async function serve(t: ExecutionContext, setup: VarveSetup = {}) {
  const varve = await startVarve({ ...setup, args: ['--initial-rebalance-delay', '0', ...(setup.args ?? [])] });
  t.teardown(async () => void (await varve.stop('SIGKILL')));
  return varve;
}

/** Leaves a topic's records in the archive alone. */
export async function evict(t: ExecutionContext, { adminUrl }: Varve, topic: string) {
  await run([process.execPath, VARVE_MAIN, 'offload', '--evict', '--admin', adminUrl]);
  const extents = linesOf(await (await fetch(`${adminUrl}/topics/${topic}/segments`)).text());
  t.deepEqual(new Set(extents.map((line) => JSON.parse(line).tier)), new Set(['archive']));
}
