import type { StatusReply } from '../../admin/manage/replies.ts';
import type { GatewayStatus } from '../../cluster/operations.ts';
import { replyTo } from '../admin/replies.ts';
import { findAdmin } from '../admin/target.ts';
import { watchWork } from '../admin/watch-work.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, show } from '../output.ts';

export async function drain({ undo, ...flags }: ReportFlags & { undo?: boolean }): Promise<void> {
  const target = await findAdmin(flags);
  const draining = replyTo<GatewayStatus>(target, '/drain', { undo });
  async function slotsLeft(): Promise<number> {
    const { nodeId, gateways } = await replyTo<StatusReply>(target, '/status');
    return gateways?.find((each) => each.nodeId === nodeId)?.slots ?? 0;
  }
  const gateway = await (undo
    ? draining
    : watchWork(draining, slotsLeft, (left) => `${formatCount(left, 'slot')} left`));
  const state = undo ? 'takes its share again' : 'has passed everything on. Stop it, or run "varve drain --undo"';
  await show(flags, gateway, () => `Gateway ${gateway.nodeId} at ${gateway.address} ${state}.\n`);
}
