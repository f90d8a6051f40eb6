import pLimit from 'p-limit';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Entries } from '../registry.ts';
import { entryName, fieldName, Permission, rulesOf, subjectOf, type Acl, type Rule, type Subject } from './acl.ts';
import { aclFault, filterFault } from './checks.ts';
import { matchesRule, matchesSubject, type AclFilter } from './filter.ts';

export const MAX_ACLS = 200_000;
/** Of one principal on one pattern. A check may have to try each range of hosts among them. */
export const MAX_ACLS_PER_SUBJECT = 1000;
/** Edits that run together share a commit. */
const PARALLEL_EDITS = 500;

function check(fault: string | undefined): void {
  if (fault) throw new KafkaError(ErrorCode.INVALID_REQUEST, fault);
}

function tooMany(message: string): KafkaError {
  return new KafkaError(ErrorCode.POLICY_VIOLATION, message);
}

/** Why each ACL that was not added or removed was not. */
export type Failures = Map<Acl, unknown>;

/** Lists, adds and removes ACLs. */
export class Acls {
  readonly #entries: Entries;
  /** By the name of their entry. */
  readonly #all = new Map<string, { subject: Subject; rules: Rule[] }>();
  readonly #limit = pLimit(PARALLEL_EDITS);
  #count = 0;
  #addingCount = 0;

  constructor(entries: Entries) {
    this.#entries = entries;
    entries.watch((name, entry = {}) => {
      const rules = rulesOf(entry);
      this.#count += rules.length - (this.#all.get(name)?.rules.length ?? 0);
      if (rules.length > 0) this.#all.set(name, { subject: subjectOf(name), rules });
      else this.#all.delete(name);
    });
  }

  /** Those of one subject come together. */
  find(filter: AclFilter): Acl[] {
    check(filterFault(filter));
    const found: Acl[] = [];
    for (const { subject, rules } of this.#all.values()) {
      if (!matchesSubject(filter, subject)) continue;
      for (const rule of rules) if (matchesRule(filter, rule)) found.push({ ...subject, ...rule });
    }
    return found;
  }

  async add(acls: readonly Acl[]): Promise<Failures> {
    const failures: Failures = new Map();
    let newCount = 0;
    for (const acl of acls) {
      const fault = aclFault(acl);
      if (fault) failures.set(acl, new KafkaError(ErrorCode.INVALID_REQUEST, fault));
      else if (this.#entries.all.get(entryName(acl))?.[fieldName(acl)] === undefined) newCount++;
    }
    if (newCount > 0 && this.#count + this.#addingCount + newCount > MAX_ACLS) {
      const error = tooMany(`There may be at most ${MAX_ACLS} ACLs.`);
      return new Map(acls.map((acl) => [acl, error]));
    }
    this.#addingCount += newCount;
    const valid = acls.filter((acl) => !failures.has(acl));
    await this.#change(valid, Permission.deny, failures, (fields, field) => {
      if (fields.add(field).size <= MAX_ACLS_PER_SUBJECT) return;
      throw tooMany(`A principal may have at most ${MAX_ACLS_PER_SUBJECT} ACLs on one pattern.`);
    });
    this.#addingCount -= newCount;
    return failures;
  }

  async remove(acls: readonly Acl[]): Promise<Failures> {
    const failures: Failures = new Map();
    await this.#change(acls, Permission.allow, failures, (fields, field) => fields.delete(field));
    return failures;
  }

  /**
   * Each entry commits by itself. The ACLs of the kind `first` take rights away, and the others wait for them to
   * succeed, so that no moment allows what neither the old nor the new ACLs do.
   */
  async #change(
    acls: readonly Acl[],
    first: number,
    failures: Failures,
    edit: (fields: Set<string>, field: string) => void,
  ): Promise<void> {
    let failure: unknown;
    for (const isFirst of [true, false]) {
      const byEntry = new Map<string, Acl[]>();
      for (const acl of acls.filter(({ permissionType }) => (permissionType === first) === isFirst)) {
        const name = entryName(acl);
        if (failure) failures.set(acl, failure);
        else if (!byEntry.get(name)?.push(acl)) byEntry.set(name, [acl]);
      }
      const changes = Array.from(byEntry, async ([name, some]) => {
        const apply = (entry: object): Record<string, string> => {
          const fields = new Set(Object.keys(entry));
          for (const acl of some) edit(fields, fieldName(acl));
          return Object.fromEntries(Array.from(fields, (field) => [field, '']));
        };
        await this.#limit(() => this.#entries.alter(name, apply)).catch((error: unknown) => {
          failure = error;
          for (const acl of some) failures.set(acl, error);
        });
      });
      await Promise.all(changes);
    }
  }
}
