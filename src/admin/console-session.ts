// The console's first question: who is calling, and which of its parts are worth showing.
import { CLUSTER } from '../security/access.ts';
import { seenBy } from './manage/visibility.ts';
import type { Caller } from './permission.ts';
import type { AdminServices } from './services.ts';
import { ticketFor } from './tickets.ts';

export const SESSION_PATH = '/console/session';

export interface ConsoleUser {
  principal: string;
  by: Caller['by'];
  mayDescribeCluster: boolean;
  mayOffload: boolean;
}

export interface ConsoleSession {
  /** Absent if the caller has yet to sign in. */
  user?: ConsoleUser;
  /** The Authorization header for further requests. */
  ticket?: string;
}

export function sessionOf(
  caller: Caller | undefined,
  authorization: string | undefined,
  services: AdminServices,
): ConsoleSession {
  if (!caller) return {};
  const { principal, by } = caller;
  const mayDescribeCluster = seenBy({ services, caller }, 'cluster')(CLUSTER);
  const mayOffload = !services.isReadOnly && seenBy({ services, caller }, 'cluster', 'alter')(CLUSTER);
  const ticket = by === 'nothing' || !authorization ? undefined : ticketFor(authorization, Date.now());
  return { user: { principal, by, mayDescribeCluster, mayOffload }, ticket };
}
