import * as api from '../protocol/generated/messages.ts';
import type { Handler } from './handler.ts';

const CHANGING = new Set(
  [api.CreateTopics, api.DeleteTopics, api.CreatePartitions, api.AlterConfigs, api.IncrementalAlterConfigs].map(
    ({ key }) => key,
  ),
);

/**
 * A request that changes topics or configs waits for `catchUp`, or it might be judged by a topic that another gateway
 * has deleted. Its reply waits until `spread` has told the others.
 */
export function spreadingHandlers(
  handlers: readonly Handler[],
  catchUp: () => Promise<void>,
  spread: () => Promise<void>,
): Handler[] {
  return handlers.map((handler) => {
    if (!CHANGING.has(handler.api.key)) return handler;
    const handle: Handler['handle'] = async (...args) => {
      // If the catalog is away, the handler says so in its own way.
      await catchUp().catch(() => {});
      const reply = await handler.handle(...args);
      // A gateway that does not know a name asks the catalog.
      if (handler.api.key !== api.CreateTopics.key) await spread();
      return reply;
    };
    return { ...handler, handle };
  });
}
