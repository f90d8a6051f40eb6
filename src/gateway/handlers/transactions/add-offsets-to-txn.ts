import { AddOffsetsToTxn } from '../../../protocol/generated/messages.ts';
import { OFFSETS_TOPIC } from '../../../storage/internal-topics.ts';
import { defineHandler } from '../../handler.ts';
import { fencedCode } from './codes.ts';

export const addOffsetsToTxn = defineHandler(AddOffsetsToTxn, [0, 4], async (request, services, { version }) => {
  const partitions = [services.groups.offsets.partitionOf(request.groupId)];
  const code = await services.transactions.enlist(request, [{ name: OFFSETS_TOPIC.name, partitions }]);
  return { errorCode: fencedCode(code, version >= 2) };
});
