import type { ExecutionContext } from 'ava';
import { startService } from '../../../tools/services/process.ts';
import type { Command } from '../clients/support/run.ts';

/** Starts a program that ends with the test at the latest. A test that fails shows the end of what it printed. */
export async function background(t: ExecutionContext, [program, ...args]: Command) {
  const service = await startService(program, args, () => true);
  t.teardown(async () => {
    await service.stop('SIGKILL');
    if (!t.passed) t.log(service.output());
  });
  return service;
}
