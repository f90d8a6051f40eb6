import type { Join } from '../../../coordinator/classic/join.ts';
import type { Call } from '../../handler.ts';

/** How a group shows a member's client. The host is as Java prints an address, which is what tools expect. */
export function clientOf({ clientId, session }: Call): Pick<Join, 'clientId' | 'clientHost' | 'principal'> {
  return { clientId: clientId ?? '', clientHost: `/${session.host}`, principal: session.principal };
}
