import { ErrorCode } from '../../../protocol/errors.ts';
import { SyncGroup, type SyncGroupRequest } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

export function lacksProtocol({ protocolType, protocolName }: SyncGroupRequest, version: number): boolean {
  return version >= 5 && (protocolType === null || protocolName === null);
}

export const syncGroup = defineHandler(SyncGroup, [0, 5], (request, { groups }, { version }) => {
  if (lacksProtocol(request, version)) return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  return groups.sync(request).catch(refused);
});
