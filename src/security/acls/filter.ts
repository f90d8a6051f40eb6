import { ANY, PatternType, WILDCARD, type Rule, type Subject } from './acl.ts';

/** Null and ANY match all. */
export interface AclFilter {
  principal: string | null;
  resourceType: number;
  patternType: number;
  resourceName: string | null;
  host: string | null;
  operation: number;
  permissionType: number;
}

function fits<T>(wanted: T | null, value: T): boolean {
  return wanted === null || wanted === ANY || wanted === value;
}

export function matchesSubject(filter: AclFilter, subject: Subject): boolean {
  if (!fits(filter.principal, subject.principal) || !fits(filter.resourceType, subject.resourceType)) return false;
  const { resourceName: name } = filter;
  if (filter.patternType !== PatternType.match) {
    return fits(filter.patternType, subject.patternType) && fits(name, subject.resourceName);
  }
  // Every pattern that bears on a resource of this name.
  if (name === null) return true;
  if (subject.patternType === PatternType.prefixed) return name.startsWith(subject.resourceName);
  return subject.resourceName === name || subject.resourceName === WILDCARD;
}

export function matchesRule(filter: AclFilter, { host, operation, permissionType }: Rule): boolean {
  return fits(filter.host, host) && fits(filter.operation, operation) && fits(filter.permissionType, permissionType);
}
