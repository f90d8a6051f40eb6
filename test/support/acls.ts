import type { Acl } from '../../src/security/acls/acl.ts';
import type { AclFilter } from '../../src/security/acls/filter.ts';
import { CLUSTER, Operation, ResourceType } from '../../src/security/access.ts';
import type { Security } from '../../src/security/security.ts';

export const EVERY_ACL: AclFilter = {
  ...{ principal: null, resourceName: null, host: null },
  ...{ resourceType: 1, patternType: 1, operation: 1, permissionType: 1 },
};

/** From words such as `allow ann read topic logs-* 10.0.0.1`, in which a star after a name makes it a prefix. */
export function acl(words: string): Acl {
  const [permission, user, operation, type, name = CLUSTER, host = '*'] = words.split(' ');
  const isPrefix = name.length > 1 && name.endsWith('*');
  return {
    principal: `User:${user}`,
    resourceType: ResourceType[type as keyof typeof ResourceType],
    patternType: isPrefix ? 4 : 3,
    resourceName: isPrefix ? name.slice(0, -1) : name,
    host,
    operation: { ...Operation, all: 2 }[operation]!,
    permissionType: permission === 'allow' ? 3 : 2,
  };
}

/** The request that creates these. */
export function creations(...lines: string[]) {
  return { creations: lines.map(acl).map((each) => ({ ...each, resourcePatternType: each.patternType })) };
}

/** Replaces all ACLs. */
export async function setAcls({ acls }: Pick<Security, 'acls'>, ...lines: string[]) {
  const failures = [...(await acls.remove(acls.find(EVERY_ACL))), ...(await acls.add(lines.map(acl)))];
  if (failures.length > 0) throw failures[0][1];
}
