// What a route asks of whoever calls it.
import { CLUSTER, Operation, ResourceType } from '../security/access.ts';

export interface Caller {
  /** Such as `User:alice`. */
  readonly principal: string;
  /** How the caller has signed in. */
  readonly by: 'password' | 'token' | 'certificate' | 'local token' | 'nothing';
  /** Also true for whoever holds the local token, and for everybody while sign-in is off. */
  readonly isAdministrator: boolean;
  /** The tenant that the principal is in. */
  readonly tenant?: string;
  /** The address that it calls from, which an ACL may name. */
  readonly host?: string;
  may(operation: Operation, type: ResourceType, name: string): boolean;
}

export interface Permission<Input = unknown> {
  /** Completes "This needs …", in a refusal and in the API's description. */
  needs: string;
  /** Is asked before the route looks anything up, so a refusal cannot tell what exists. */
  allows(caller: Caller, input: Input): boolean;
}

/** A route throws this if only its own work can tell that the caller is not allowed. It is answered with 403. */
export class Denied extends Error {
  constructor({ principal }: Caller, needs: string) {
    super(`${principal} is denied. This needs ${needs}. Sign in as another user, or ask an administrator.`);
  }
}

type OperationName = keyof typeof Operation;

function titled(operation: OperationName): string {
  return operation[0]!.toUpperCase() + operation.slice(1);
}

export const administrator: Permission = { needs: 'an administrator', allows: (caller) => caller.isAdministrator };

/** For a listing that shows each user only what that user may see. */
export const anyUser: Permission = { needs: 'a user who has signed in', allows: () => true };

export function onCluster(operation: OperationName): Permission {
  return {
    needs: `${titled(operation)} on the cluster`,
    allows: (caller) => caller.may(Operation[operation], ResourceType.cluster, CLUSTER),
  };
}

/** The topic is the path's `:name`. */
export function onTopic(operation: OperationName): Permission<{ params: { name: string } }> {
  return {
    needs: `${titled(operation)} on the topic`,
    allows: (caller, { params }) => caller.may(Operation[operation], ResourceType.topic, params.name),
  };
}

/** The group is the path's `:id`. */
export function onGroup(operation: OperationName): Permission<{ params: { id: string } }> {
  return {
    needs: `${titled(operation)} on the group`,
    allows: (caller, { params }) => caller.may(Operation[operation], ResourceType.group, params.id),
  };
}
