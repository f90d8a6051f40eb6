import * as api from '../protocol/generated/messages.ts';
import type { Handler } from './handler.ts';

/** A new topic needs none of this: a gateway that does not know a name asks the catalog. */
const CHANGING = new Set(
  [api.DeleteTopics, api.CreatePartitions, api.AlterConfigs, api.IncrementalAlterConfigs].map(({ key }) => key),
);

/** Holds the replies to requests that change topics or configs until `spread` has told the other gateways. */
export function spreadingHandlers(handlers: readonly Handler[], spread: () => Promise<void>): Handler[] {
  return handlers.map((handler) => {
    if (!CHANGING.has(handler.api.key)) return handler;
    const handle: Handler['handle'] = async (...args) => {
      const reply = await handler.handle(...args);
      await spread();
      return reply;
    };
    return { ...handler, handle };
  });
}
