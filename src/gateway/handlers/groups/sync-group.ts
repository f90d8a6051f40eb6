import { ErrorCode } from '../../../protocol/errors.ts';
import { SyncGroup } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

export const syncGroup = defineHandler(SyncGroup, [0, 5], (request, { groups }, { version }) => {
  if (version >= 5 && (request.protocolType === null || request.protocolName === null)) {
    return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
  }
  return groups.sync(request).catch(refused);
});
