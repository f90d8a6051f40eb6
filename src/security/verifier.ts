// What is kept of a password: enough to check one, and not enough to sign in with.
import { createHmac, randomBytes } from 'node:crypto';
import { keysOf, MIN_ITERATIONS, saltPassword, SCRAM, type Salting, type ScramMechanism } from '../protocol/scram.ts';

export interface Verifier extends Salting {
  mechanism: ScramMechanism;
  storedKey: Buffer;
  serverKey: Buffer;
}

/** As Kafka's tools salt by default, 130 bits in base 36, so that a decoy looks like their users and like ours. */
function saltingFrom(random: Buffer): Salting {
  const bits = BigInt.asUintN(130, BigInt(`0x${random.toString('hex')}`));
  return { salt: Buffer.from(bits.toString(36)), iterations: MIN_ITERATIONS };
}

export function verifierOf(mechanism: ScramMechanism, saltedPassword: Buffer, { salt, iterations }: Salting): Verifier {
  const { storedKey, serverKey } = keysOf(mechanism, saltedPassword);
  return { mechanism, salt, iterations, storedKey, serverKey };
}

export async function newVerifier(mechanism: ScramMechanism, password: string): Promise<Verifier> {
  const salting = saltingFrom(randomBytes(17));
  return verifierOf(mechanism, await saltPassword(mechanism, password, salting), salting);
}

/** Stands in for a user who does not exist. No password matches it, and the same key always gives the same salt. */
export function decoyVerifier(mechanism: ScramMechanism, name: string, key: string): Verifier {
  const salting = saltingFrom(createHmac('sha256', key).update(`${mechanism}\0${name}`).digest());
  const noKey = Buffer.alloc(SCRAM[mechanism].sizeBytes);
  return { mechanism, ...salting, storedKey: noKey, serverKey: noKey };
}

export function formatVerifier({ iterations, salt, storedKey, serverKey }: Verifier): string {
  return [iterations, ...[salt, storedKey, serverKey].map((bytes) => bytes.toString('base64'))].join(':');
}

export function parseVerifier(mechanism: ScramMechanism, text: string): Verifier {
  const fields = text.split(':');
  const bytes = (index: number): Buffer => Buffer.from(fields[index] ?? '', 'base64');
  return { mechanism, iterations: Number(fields[0]), salt: bytes(1), storedKey: bytes(2), serverKey: bytes(3) };
}
