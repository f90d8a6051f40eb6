import type { Handler } from '../handler.ts';
import { clusterHandlers } from './cluster/index.ts';
import { configHandlers } from './configs/index.ts';
import { groupHandlers } from './groups/index.ts';
import { quotaHandlers } from './quotas/index.ts';
import { recordHandlers } from './records/index.ts';
import { signInHandlers } from './sign-in/index.ts';
import { topicHandlers } from './topics/index.ts';
import { transactionHandlers } from './transactions/index.ts';

export const handlers: readonly Handler[] = [
  ...recordHandlers,
  ...groupHandlers,
  ...topicHandlers,
  ...transactionHandlers,
  ...configHandlers,
  ...clusterHandlers,
  ...quotaHandlers,
  ...signInHandlers,
].sort((a, b) => a.api.key - b.api.key);
