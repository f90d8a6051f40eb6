// What makes an ACL or a filter invalid. Each check returns the reason.
import { excerpt } from '../../system/format.ts';
import { CLUSTER, ResourceType } from '../access.ts';
import { ANY, entryName, PatternType, Permission, type Acl } from './acl.ts';
import type { AclFilter } from './filter.ts';
import { parseRange } from './hosts.ts';

/** PostgreSQL indexes no key much longer. */
const MAX_SUBJECT_BYTES = 2000;
const MAX_HOST_LENGTH = 255;

/** ACLs on delegation tokens, users and two-phase commits are kept, though no request here needs one. */
const HIGHEST = { resourceType: 7, patternType: PatternType.prefixed, operation: 15, permissionType: Permission.allow };

function codeFault(codes: AclFilter, lowest: (field: keyof typeof HIGHEST) => number): string | undefined {
  const fields = Object.keys(HIGHEST) as (keyof typeof HIGHEST)[];
  const field = fields.find((each) => codes[each] < lowest(each) || codes[each] > HIGHEST[each]);
  return field && `The ${field} cannot be ${codes[field]}.`;
}

export function filterFault(filter: AclFilter): string | undefined {
  return codeFault(filter, () => ANY);
}

export function aclFault(acl: Acl): string | undefined {
  const { resourceName, principal, host } = acl;
  if (resourceName === '') return 'The resource needs a name.';
  if (acl.resourceType === ResourceType.cluster && resourceName !== CLUSTER) return `The cluster's name is ${CLUSTER}.`;
  if (!principal.includes(':')) return `A principal is written like User:alice, not ${excerpt(principal)}.`;
  if (Buffer.byteLength(entryName(acl)) > MAX_SUBJECT_BYTES) {
    return `The principal and the resource's name may have about ${MAX_SUBJECT_BYTES} bytes together.`;
  }
  if (host === '' || host.length > MAX_HOST_LENGTH || (host.includes('/') && !parseRange(host))) {
    return `A host is *, an address, or a range like 10.0.0.0/8, not ${excerpt(host)}.`;
  }
  return codeFault(acl, (field) => (field === 'patternType' ? PatternType.literal : ANY + 1));
}
