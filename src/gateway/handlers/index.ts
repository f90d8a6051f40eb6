import type { Handler } from '../handler.ts';
import { groupHandlers } from './groups/index.ts';
import { recordHandlers } from './records/index.ts';
import { topicHandlers } from './topics/index.ts';

export const handlers: readonly Handler[] = [...recordHandlers, ...groupHandlers, ...topicHandlers].sort(
  (a, b) => a.api.key - b.api.key,
);
