import type { GroupDescription } from '../../../coordinator/classic/describe.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { DescribeGroups } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { GROUP_OPERATIONS } from '../operations.ts';
import { refused } from './refused.ts';

/** Keeps a message that quotes an id within a string's limit. */
const MAX_QUOTED_LENGTH = 10_000;

/** A group named twice is described once, so that a small request cannot ask for a vast reply. */
export const describeGroups = defineHandler(DescribeGroups, [0, 6], async (request, { groups }, { version }) => {
  const describe = async (groupId: string): Promise<GroupDescription> => {
    const group: GroupDescription = (await groups.describe(groupId).catch(refused)) ?? missing(groupId, version);
    const showsOperations = request.includeAuthorizedOperations && !group.errorCode;
    return { ...group, groupId, authorizedOperations: showsOperations ? GROUP_OPERATIONS : undefined };
  };
  return { groups: await Promise.all([...new Set(request.groups)].map(describe)) };
});

function missing(groupId: string, version: number): GroupDescription {
  if (version < 6) return { groupState: 'Dead' };
  const errorMessage = `Group ${groupId.slice(0, MAX_QUOTED_LENGTH)} not found.`;
  return { groupState: 'Dead', errorCode: ErrorCode.GROUP_ID_NOT_FOUND, errorMessage };
}
