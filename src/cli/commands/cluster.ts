import type { GatewayStatus } from '../../cluster/operations.ts';
import { formatSize } from '../../system/format.ts';
import { callAdmin } from '../admin-client.ts';
import { print } from '../output.ts';

export interface ClusterFlags {
  admin: string;
  json?: boolean;
}

function cellsOf(gateway: GatewayStatus): string[] {
  const { nodeId, address, state, isSteward, slots, movedPartitions, bytesPerSecond } = gateway;
  const role = isSteward ? `${state}, steward` : state;
  return [nodeId, address, role, slots, movedPartitions, `${formatSize(bytesPerSecond)}/s`].map(String);
}

export async function cluster({ admin, json }: ClusterFlags): Promise<void> {
  for await (const { gateways } of callAdmin<{ gateways: GatewayStatus[] }>(admin, '/cluster')) {
    const rows = [['NODE', 'ADDRESS', 'STATE', 'SLOTS', 'MOVED', 'LOAD'], ...gateways.map(cellsOf)];
    const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
    const lines = json
      ? gateways.map((gateway) => JSON.stringify(gateway))
      : rows.map((row) =>
          row
            .map((cell, column) => cell.padEnd(widths[column]!))
            .join('  ')
            .trimEnd(),
        );
    await print(`${lines.join('\n')}\n`);
  }
}
