import type { GatewayStatus } from '../../cluster/operations.ts';
import { replyTo } from '../admin/replies.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatSize, formatTable, show } from '../output.ts';

function cellsOf(gateway: GatewayStatus): string[] {
  const { nodeId, address, state, isSteward, isStranded, slots, movedPartitions, bytesPerSecond } = gateway;
  const role = [state, isSteward && 'steward', isStranded && 'stranded'].filter(Boolean).join(', ');
  return [nodeId, address, role, slots, movedPartitions, `${formatSize(bytesPerSecond)}/s`].map(String);
}

export function gatewayTable(gateways: GatewayStatus[]): string {
  return formatTable([['NODE', 'ADDRESS', 'STATE', 'SLOTS', 'MOVED', 'LOAD'], ...gateways.map(cellsOf)]);
}

export async function cluster(flags: ReportFlags): Promise<void> {
  const { gateways } = await replyTo<{ gateways: GatewayStatus[] }>(flags, '/cluster');
  await show(flags, gateways, () => gatewayTable(gateways));
}
