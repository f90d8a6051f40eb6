import { Heartbeat } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

export const heartbeat = defineHandler(Heartbeat, [0, 4], (request, { groups }) =>
  groups.heartbeat(request).then((errorCode) => ({ errorCode }), refused),
);
