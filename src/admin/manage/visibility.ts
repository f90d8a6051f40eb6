import { Operation, permits, ResourceType } from '../../security/access.ts';
import type { RouteCall } from '../route.ts';

/** Whether to show the caller a topic, a group or the cluster. Unlike `Caller.may`, it logs no denial. */
export function seenBy(
  { services, caller: { isAdministrator, principal, host = '' } }: Pick<RouteCall, 'services' | 'caller'>,
  type: 'topic' | 'group' | 'cluster',
  operation: keyof typeof Operation = 'describe',
): (name: string) => boolean {
  if (isAdministrator) return () => true;
  return (name) =>
    permits(services.security.access, { principal, host }, Operation[operation], ResourceType[type], name);
}
