import type { GatewayStatus } from '../../cluster/operations.ts';
import { formatSize } from '../../system/format.ts';
import { callAdmin } from '../admin-client.ts';
import type { AdminFlags } from '../flags.ts';
import { formatJsonLines, formatTable, print } from '../output.ts';

export interface ClusterFlags extends AdminFlags {
  json?: boolean;
}

function cellsOf(gateway: GatewayStatus): string[] {
  const { nodeId, address, state, isSteward, isStranded, slots, movedPartitions, bytesPerSecond } = gateway;
  const role = [state, isSteward && 'steward', isStranded && 'stranded'].filter(Boolean).join(', ');
  return [nodeId, address, role, slots, movedPartitions, `${formatSize(bytesPerSecond)}/s`].map(String);
}

export async function cluster({ json, ...admin }: ClusterFlags): Promise<void> {
  for await (const { gateways } of callAdmin<{ gateways: GatewayStatus[] }>(admin, '/cluster')) {
    const rows = [['NODE', 'ADDRESS', 'STATE', 'SLOTS', 'MOVED', 'LOAD'], ...gateways.map(cellsOf)];
    await print(json ? formatJsonLines(gateways) : formatTable(rows));
  }
}
