// How two gateways show each other that they know the cluster's secret, in two rounds of SaslAuthenticate:
// 1. The caller sends its node id and a challenge. The answer is a challenge and a proof that covers both.
// 2. The caller sends its own proof. Neither tells anything about the secret, or is of use on another connection.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

export const AUTHENTICATE_VERSION = 2;

const MECHANISM = Buffer.from('VARVE-PEER-1\0');
const CHALLENGE_BYTES = 24;
const GREETING_BYTES = MECHANISM.length + 5 + CHALLENGE_BYTES;

/** Each has a connection of its own, because a check may wait for markers and replies keep their order. */
export const LANES = ['checks', 'markers', 'reports'] as const;
export type Lane = (typeof LANES)[number];

export interface Caller {
  nodeId: number;
  lane: Lane;
}

function prove(secret: string, side: 'caller' | 'called', calledId: number, challenges: Buffer[]): Buffer {
  return createHmac('sha256', secret).update(`${side} ${calledId}\0`).update(Buffer.concat(challenges)).digest();
}

export function isSame(given: Buffer, expected: Buffer): boolean {
  return given.length === expected.length && timingSafeEqual(given, expected);
}

export function greet({ nodeId, lane }: Caller): Buffer {
  const who = Buffer.alloc(5, LANES.indexOf(lane));
  who.writeInt32BE(nodeId);
  return Buffer.concat([MECHANISM, who, randomBytes(CHALLENGE_BYTES)]);
}

export interface Greeted extends Caller {
  answer: Buffer;
  /** What the caller has to send next. */
  expected: Buffer;
}

/** Nothing if that is no greeting. */
export function answerGreeting(secret: string, selfId: number, greeting: Buffer): Greeted | undefined {
  if (greeting.length !== GREETING_BYTES || !greeting.subarray(0, MECHANISM.length).equals(MECHANISM)) return undefined;
  const lane = LANES[greeting[MECHANISM.length + 4]!];
  if (!lane) return undefined;
  const challenge = randomBytes(CHALLENGE_BYTES);
  return {
    ...{ nodeId: greeting.readInt32BE(MECHANISM.length), lane },
    answer: Buffer.concat([challenge, prove(secret, 'called', selfId, [greeting, challenge])]),
    expected: prove(secret, 'caller', selfId, [greeting, challenge]),
  };
}

/** The caller's proof, or nothing if the answer is not from that gateway of this cluster. */
export function proofFor(secret: string, calledId: number, greeting: Buffer, answer: Buffer): Buffer | undefined {
  const challenges = [greeting, answer.subarray(0, CHALLENGE_BYTES)];
  const isPeer = isSame(answer.subarray(CHALLENGE_BYTES), prove(secret, 'called', calledId, challenges));
  return isPeer ? prove(secret, 'caller', calledId, challenges) : undefined;
}
