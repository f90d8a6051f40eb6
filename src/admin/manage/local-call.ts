// Puts a request to this broker's own Kafka handlers, so that the admin port repeats none of their rules.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Call, Handler, Services } from '../../gateway/handler.ts';
import { Account } from '../../gateway/limits/memory-budget.ts';
import { RequestMemory } from '../../gateway/limits/request-memory.ts';
import { decodePrefixed, encodePrefixed, type Api, type Codec } from '../../protocol/codec.ts';
import { Throttle } from '../../security/quotas/throttle.ts';
import { PLAIN_ENTRANCE, Session } from '../../security/session.ts';
import type { Caller } from '../permission.ts';
import type { KafkaParts } from './parts.ts';

const CLIENT_ID = 'varve-admin';

export type Ask = <Input, Response>(
  api: Api<unknown, Input, Response>,
  version: number,
  request: Input,
) => Promise<Response>;

/** The codec fills in the fields that were left out, as it does for a client. */
function completed<Value, Input>(codec: Codec<Value, Input>, message: Input, version: number): Value {
  return decodePrefixed(codec, encodePrefixed(codec, message, version), version);
}

function askThrough(handlers: readonly Handler[], services: Services, session: Session, hasQuotas: boolean): Ask {
  return async (api, version, request) => {
    const { signal } = new AbortController();
    const memory = new RequestMemory(new Account(services.memoryBudget), signal);
    const nothing = (): void => {};
    const connection = { session, isPeer: () => false, resume: nothing, refuse: nothing };
    const throttle = hasQuotas ? new Throttle(services.security.quotas, connection) : undefined;
    // This is how it learns which quotas apply.
    throttle?.admits(api.key, CLIENT_ID, 0);
    const call: Call = {
      ...{ version, clientId: CLIENT_ID, session, throttle, memory, signal },
      ...{ admitNext: nothing, hangUp: nothing, onReplied: undefined },
    };
    try {
      const handler = handlers.find((each) => each.api.key === api.key)!;
      const response = await handler.handle(completed(api.request, request, version), services, call);
      // A long reply takes as much time again to complete, and other clients get their turn first.
      await nextTurn();
      return completed(api.response, response, version);
    } finally {
      memory.release();
      throttle?.end();
    }
  };
}

/** Is refused nothing. Whoever uses it sees to the caller's permissions. */
export function askAsBroker({ unguarded, services }: KafkaParts): Ask {
  return askThrough(unguarded, services, new Session(PLAIN_ENTRANCE, ''), false);
}

/** Under the ACLs and quotas that the caller has on a Kafka port. */
export function askAsCaller(kafka: KafkaParts, { principal, host = '', isAdministrator }: Caller): Ask {
  const { unguarded, services } = kafka;
  const session = new Session(PLAIN_ENTRANCE, host, principal);
  return askThrough(isAdministrator ? unguarded : services.handlers, services, session, services.security.quotas.isOn);
}
