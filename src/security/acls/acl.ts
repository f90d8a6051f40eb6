// An ACL, and how it is stored. The numbers are Kafka's.
import type { Entry } from '../registry.ts';

export const PatternType = { match: 2, literal: 3, prefixed: 4 } as const;
export const Permission = { deny: 2, allow: 3 } as const;
/** In a filter, for any resource type, pattern type, operation or permission. */
export const ANY = 1;
export const ALL_OPERATIONS = 2;
/** As a literal name or a host, it stands for all. */
export const WILDCARD = '*';
export const EVERYONE = 'User:*';

/** Whom and what some ACLs are about. They share one entry of the registry. */
export interface Subject {
  principal: string;
  resourceType: number;
  patternType: number;
  resourceName: string;
}

/** One field of an entry. */
export interface Rule {
  host: string;
  operation: number;
  permissionType: number;
}

export type Acl = Subject & Rule;

export function entryName({ principal, resourceType, patternType, resourceName }: Subject): string {
  return JSON.stringify([principal, resourceType, patternType, resourceName]);
}

export function subjectOf(name: string): Subject {
  const [principal, resourceType, patternType, resourceName] = JSON.parse(name) as [string, number, number, string];
  return { principal, resourceType, patternType, resourceName };
}

export function fieldName({ host, operation, permissionType }: Rule): string {
  return JSON.stringify([host, operation, permissionType]);
}

export function rulesOf(entry: Entry): Rule[] {
  return Object.keys(entry).map((field) => {
    const [host, operation, permissionType] = JSON.parse(field) as [string, number, number];
    return { host, operation, permissionType };
  });
}
