import type { GatewayStatus } from '../../cluster/operations.ts';
import { callAdmin } from '../admin-client.ts';
import type { AdminFlags } from '../flags.ts';
import { print } from '../output.ts';

export interface DrainFlags extends AdminFlags {
  undo?: boolean;
}

export async function drain({ undo, ...admin }: DrainFlags): Promise<void> {
  for await (const { nodeId, address } of callAdmin<GatewayStatus>(admin, '/drain', { undo })) {
    const state = undo ? 'takes its share again' : 'has passed everything on. Stop it, or run "varve drain --undo"';
    await print(`Gateway ${nodeId} at ${address} ${state}.\n`);
  }
}
