import { DeleteGroups } from '../../../protocol/generated/messages.ts';
import { mapInBatches } from '../../../system/batches.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

export const deleteGroups = defineHandler(DeleteGroups, [0, 3], async ({ groupsNames }, { groups }) => ({
  results: await mapInBatches([...new Set(groupsNames)], async (groupId) => ({
    groupId,
    ...(await groups.delete(groupId).then((errorCode) => ({ errorCode }), refused)),
  })),
}));
