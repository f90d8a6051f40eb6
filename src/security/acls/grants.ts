// ACLs arranged so that a check costs a few look-ups, however many there are.
import { Operation } from '../access.ts';
import { ALL_OPERATIONS, PatternType, Permission, WILDCARD, type Rule, type Subject } from './acl.ts';
import { normalHost, parseRange, type Range } from './hosts.ts';

/** The operations that some ACLs allow, a bit each, and above those the ones that they deny. */
export type Verdict = number;

const DENY_SHIFT = 16;
export const ALLOW_ALL: Verdict = (1 << DENY_SHIFT) - 1;

export function allowedBy(verdict: Verdict): number {
  return verdict & ALLOW_ALL & ~(verdict >>> DENY_SHIFT);
}

/** Whoever may do one of these may do the other too. A denial implies nothing. */
const IMPLIED: ReadonlyMap<number, Operation> = new Map([
  [Operation.read, Operation.describe],
  [Operation.write, Operation.describe],
  [Operation.delete, Operation.describe],
  [Operation.alter, Operation.describe],
  [Operation.alterConfigs, Operation.describeConfigs],
]);

function verdictOf({ operation, permissionType }: Rule): Verdict {
  const bits = operation === ALL_OPERATIONS ? ALLOW_ALL : 1 << operation;
  if (permissionType === Permission.deny) return bits << DENY_SHIFT;
  return bits | (1 << (IMPLIED.get(operation) ?? operation));
}

/** The rules of one subject. Most are for all hosts, and then take no more room than a number. */
type ByHost = Verdict | ((address: string) => Verdict);

function compile(rules: readonly Rule[]): ByHost {
  let everywhere = 0;
  const hosts = new Map<string, Verdict>();
  for (const rule of rules) {
    const host = normalHost(rule.host);
    if (host === WILDCARD) everywhere |= verdictOf(rule);
    else hosts.set(host, (hosts.get(host) ?? 0) | verdictOf(rule));
  }
  if (hosts.size === 0) return everywhere;
  const ranges = [...hosts].flatMap(([host, verdict]): { has: Range; verdict: Verdict } | [] => {
    const has = parseRange(host);
    return has ? { has, verdict } : [];
  });
  return (address) =>
    ranges.reduce((sum, { has, verdict }) => (has(address) ? sum | verdict : sum), hosts.get(address) ?? 0) |
    everywhere;
}

function at(rules: ByHost | undefined, address: string): Verdict {
  return typeof rules === 'function' ? rules(address) : (rules ?? 0);
}

/** What one principal's ACLs say of one type of resource. */
export class Grants {
  readonly #literal = new Map<string, ByHost>();
  /** By the length of the prefix, so that a name is cut only where a prefix may end. */
  readonly #prefixed = new Map<number, Map<string, ByHost>>();

  get isEmpty(): boolean {
    return this.#literal.size === 0 && this.#prefixed.size === 0;
  }

  set({ patternType, resourceName: name }: Subject, rules: readonly Rule[]): void {
    const isLiteral = patternType === PatternType.literal;
    const patterns = isLiteral ? this.#literal : (this.#prefixed.get(name.length) ?? new Map<string, ByHost>());
    if (rules.length > 0) patterns.set(name, compile(rules));
    else patterns.delete(name);
    if (isLiteral) return;
    if (patterns.size > 0) this.#prefixed.set(name.length, patterns);
    else this.#prefixed.delete(name.length);
  }

  on(name: string, address: string): Verdict {
    return at(this.#literal.get(name), address) | this.onAllThatStartWith(name, address);
  }

  onAllThatStartWith(start: string, address: string): Verdict {
    let verdict = at(this.#literal.get(WILDCARD), address);
    for (const [length, prefixes] of this.#prefixed) {
      if (length <= start.length) verdict |= at(prefixes.get(start.slice(0, length)), address);
    }
    return verdict;
  }

  somePattern(holds: (name: string, isPrefix: boolean) => boolean): boolean {
    for (const name of this.#literal.keys()) if (name === WILDCARD ? holds('', true) : holds(name, false)) return true;
    for (const prefixes of this.#prefixed.values()) {
      for (const prefix of prefixes.keys()) if (holds(prefix, true)) return true;
    }
    return false;
  }
}
