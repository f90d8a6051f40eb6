import { randomBytes } from 'node:crypto';
import type { Catalog } from '../catalog/catalog.ts';
import { SCRAM_MECHANISMS, type ScramMechanism } from '../protocol/scram.ts';
import { VarveError } from '../system/errors.ts';
import { excerpt } from '../system/format.ts';
import { userNameOf } from './principal.ts';
import type { Entries, Entry } from './registry.ts';
import { decoyVerifier, formatVerifier, newVerifier, parseVerifier, type Verifier } from './verifier.ts';

const MAX_USERS = 100_000;
const MAX_NAME_BYTES = 512;
export const MAX_PASSWORD_BYTES = 1024;

/** Nobody may have this name, so its entry is free for what all gateways share: the decoys' key and `signIn`. */
const RESERVED_NAME = 'ANONYMOUS';

export interface User {
  name: string;
  isAdministrator: boolean;
  /** Empty for an administrator who signs in by token or certificate. */
  credentials: { mechanism: ScramMechanism; iterations: number }[];
}

/** The sign-in flags of the last broker that wrote this data, if it had sign-in. Older data says only `on`. */
export async function recordedSignIn(catalog: Pick<Catalog, 'configsOf'>): Promise<string | undefined> {
  return (await catalog.configsOf({ kind: 'user', name: RESERVED_NAME })).signIn;
}

/** Why nobody can be called that, if so. */
export function userNameFault(name: string): string | undefined {
  if (name === RESERVED_NAME || name === '*') return `No user may be called ${name}.`;
  if (name === '' || Buffer.byteLength(name) > MAX_NAME_BYTES) return `A user's name has 1 to ${MAX_NAME_BYTES} bytes.`;
  return /[\p{Cc}\p{Cs}\uFFFD]/u.test(name) ? "A user's name is UTF-8 without control characters." : undefined;
}

/** HMAC pads its key with zeros, so a password that ends in them would match the one without. */
export function canBePassword(password: string | Buffer): boolean {
  return password.length > 0 && !password.includes('\0') && Buffer.byteLength(password) <= MAX_PASSWORD_BYTES;
}

function marked(entry: Entry, isAdministrator: boolean | undefined): Entry {
  if (isAdministrator === undefined) return entry;
  return isAdministrator ? { ...entry, administrator: 'true' } : without(entry, 'administrator');
}

function without(entry: Entry, field: string): Entry {
  return Object.fromEntries(Object.entries(entry).filter(([each]) => each !== field));
}

function describe(name: string, entry: Entry): User {
  const credentials = SCRAM_MECHANISMS.flatMap((mechanism) => {
    const text = entry[mechanism];
    return text ? { mechanism, iterations: parseVerifier(mechanism, text).iterations } : [];
  });
  return { name, isAdministrator: 'administrator' in entry, credentials };
}

/** Sees the user as stored at the moment of a change, and throws to prevent it. */
export type Precondition = (user: User) => void;

/** Passwords and administrators, by name without `User:`. Bad input throws a VarveError, `usage` or `missing`. */
export class Users {
  readonly #entries: Entries;
  /** Serves until there is a password, and so a stored key. */
  readonly #firstDecoyKey = randomBytes(32).toString('base64');
  /** The new users that are on their way to the catalog. */
  readonly #joining = new Set<string>();
  readonly #maxUsers: number;

  constructor(entries: Entries, maxUsers = MAX_USERS) {
    this.#entries = entries;
    this.#maxUsers = maxUsers;
    entries.watch((name) => this.#joining.delete(name));
  }

  /** Whether the last broker that wrote this data had sign-in. */
  get hadSignIn(): boolean {
    return this.#entries.all.get(RESERVED_NAME)?.signIn !== undefined;
  }

  /** `flags` are those that turn it on, and are absent if it is off. */
  async noteSignIn(flags: string | undefined): Promise<void> {
    if (flags === this.#entries.all.get(RESERVED_NAME)?.signIn) return;
    await this.#entries.alter(RESERVED_NAME, (entry) =>
      flags ? { ...entry, signIn: flags } : without(entry, 'signIn'),
    );
  }

  /** In order of name. */
  list(): User[] {
    return [...this.#entries.all.keys()].sort().flatMap((name) => this.get(name) ?? []);
  }

  get(name: string): User | undefined {
    const entry = this.#entries.all.get(name);
    return entry && name !== RESERVED_NAME ? describe(name, entry) : undefined;
  }

  /** Takes a principal, such as `User:alice`. */
  isAdministrator(principal: string | undefined): boolean {
    const name = principal && userNameOf(principal);
    return name !== undefined && this.#entries.all.get(name)?.administrator !== undefined;
  }

  /** Adds the user if need be, and sets the password for every mechanism. The mark stays as it is unless given. */
  async setPassword(name: string, password: string, isAdministrator?: boolean, check?: Precondition): Promise<void> {
    if (!canBePassword(password)) {
      throw new VarveError('usage', `A password has 1 to ${MAX_PASSWORD_BYTES} bytes, none of them zero.`);
    }
    const verifiers = [];
    for (const mechanism of SCRAM_MECHANISMS) verifiers.push(await newVerifier(mechanism, password));
    await this.setVerifiers(name, verifiers, check, isAdministrator);
  }

  async setVerifiers(name: string, all: Verifier[], check?: Precondition, isAdministrator?: boolean): Promise<void> {
    if (!this.#entries.all.get(RESERVED_NAME)?.decoyKey) {
      await this.#entries.alter(RESERVED_NAME, (entry) => ({ decoyKey: this.#firstDecoyKey, ...entry }));
    }
    const fields = Object.fromEntries(all.map((verifier) => [verifier.mechanism, formatVerifier(verifier)]));
    await this.#alter(name, check, (entry) => marked({ ...entry, ...fields }, isAdministrator));
  }

  /** The administrator's mark goes with the last one, so that a later user of that name does not inherit it. */
  removeVerifier(name: string, mechanism: ScramMechanism, check?: Precondition): Promise<void> {
    return this.#alter(name, check, (entry) => {
      if (!entry[mechanism]) throw new VarveError('missing', `${excerpt(name)} has no ${mechanism} credential.`);
      const rest = without(entry, mechanism);
      return SCRAM_MECHANISMS.some((each) => rest[each]) ? rest : {};
    });
  }

  /** The name needs no password: it may be one that a token or a certificate gives. */
  setAdministrator(name: string, isAdministrator: boolean): Promise<void> {
    return this.#alter(name, undefined, (entry) => marked(entry, isAdministrator));
  }

  remove(name: string, check?: Precondition): Promise<void> {
    return this.#alter(name, check, (entry) => {
      if (Object.keys(entry).length === 0) throw new VarveError('missing', `There is no user ${excerpt(name)}.`);
      return {};
    });
  }

  /** A decoy if the user has none. */
  verifierOf(name: string, mechanism: ScramMechanism): Verifier {
    const { all } = this.#entries;
    const decoy = decoyVerifier(mechanism, name, all.get(RESERVED_NAME)?.decoyKey ?? this.#firstDecoyKey);
    const text = all.get(name)?.[mechanism];
    return text ? parseVerifier(mechanism, text) : decoy;
  }

  /** Whether the user still has this verifier. Never so for a decoy. */
  holds(name: string, verifier: Verifier): boolean {
    return this.#entries.all.get(name)?.[verifier.mechanism] === formatVerifier(verifier);
  }

  /** Tells of each user who loses a password or has it replaced, through whichever gateway. */
  onRevoked(listener: (name: string) => void): void {
    const known = new Map<string, Entry>();
    this.#entries.watch((name, entry) => {
      const before = known.get(name);
      if (entry) known.set(name, entry);
      else known.delete(name);
      if (SCRAM_MECHANISMS.some((each) => before?.[each] && before[each] !== entry?.[each])) listener(name);
    });
  }

  async #alter(name: string, check: Precondition | undefined, edit: (entry: Entry) => Entry): Promise<void> {
    const fault = userNameFault(name);
    if (fault) throw new VarveError('usage', fault);
    const admit = (entry: Entry): Entry => {
      check?.(describe(name, entry));
      const next = edit(entry);
      if (Object.keys(next).length > 0) this.#reserve(name);
      return next;
    };
    await this.#entries.alter(name, admit).finally(() => this.#joining.delete(name));
  }

  #reserve(name: string): void {
    const { all } = this.#entries;
    if (all.has(name) || this.#joining.has(name)) return;
    if (all.size - Number(all.has(RESERVED_NAME)) + this.#joining.size >= this.#maxUsers) {
      throw new VarveError('usage', `There may be at most ${this.#maxUsers} users. Remove one first.`);
    }
    this.#joining.add(name);
  }
}
