import { EndTxn } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { producerReply } from './codes.ts';

export const endTxn = defineHandler(EndTxn, [0, 5], async (request, { transactions }, { version }) => {
  const outcome = await transactions.end({ ...request, commits: request.committed, bumpsEpoch: version >= 5 });
  return producerReply(outcome, version >= 2);
});
