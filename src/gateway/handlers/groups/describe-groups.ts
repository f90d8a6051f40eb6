import type { GroupDescription } from '../../../coordinator/classic/describe.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { DescribeGroups } from '../../../protocol/generated/messages.ts';
import { mapInBatches } from '../../../system/batches.ts';
import { defineHandler } from '../../handler.ts';
import { GROUP_OPERATIONS } from '../operations.ts';
import { explained } from './refused.ts';

/** A group named twice is described once, so that a small request cannot ask for a vast reply. */
export const describeGroups = defineHandler(DescribeGroups, [0, 6], async (request, { groups }, { version }) => {
  const describe = async (groupId: string): Promise<GroupDescription> => {
    const group = await groups.describe(groupId).catch((error: unknown) => failed(error, version));
    const showsOperations = request.includeAuthorizedOperations && !group.errorCode;
    return { groupId, authorizedOperations: showsOperations ? GROUP_OPERATIONS : undefined, ...group };
  };
  return { groups: await mapInBatches([...new Set(request.groups)], describe) };
});

/** A group that is absent, or is not a classic one, shows as dead. Only v6 makes that an error. */
function failed(error: unknown, version: number): GroupDescription {
  const why = explained(error);
  if (why.errorCode !== ErrorCode.GROUP_ID_NOT_FOUND) return { errorCode: why.errorCode };
  return { groupState: 'Dead', ...(version >= 6 && why) };
}
