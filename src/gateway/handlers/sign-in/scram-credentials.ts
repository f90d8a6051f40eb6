// Kafka's admin API for passwords. The client does the hashing, so a password never crosses the wire.
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { MAX_ITERATIONS, MIN_ITERATIONS, SCRAM, SCRAM_MECHANISMS } from '../../../protocol/scram.ts';
import type { Security } from '../../../security/security.ts';
import type { Precondition } from '../../../security/users.ts';
import { verifierOf } from '../../../security/verifier.ts';
import { isFailure } from '../../../system/errors.ts';
import { defineHandler } from '../../handler.ts';
import { forEachDistinct, refused } from '../outcome.ts';

export const MAX_CHANGES = 1000;
const MAX_SALT_BYTES = 256;

type Change = api.AlterUserScramCredentialsRequestDeletions | api.AlterUserScramCredentialsRequestUpsertions;

export const describeUserScramCredentials = defineHandler(
  api.DescribeUserScramCredentials,
  [0, 0],
  (request, services) => {
    const { users } = services.security;
    const asked = request.users?.length
      ? request.users
      : users.list().filter(({ credentials }) => credentials.length > 0);
    const isRepeated = new Map<string, boolean>();
    for (const { name } of asked) isRepeated.set(name, isRepeated.has(name));
    const results = Array.from(isRepeated, ([user, isTwice]) => {
      if (isTwice) return { user, errorCode: ErrorCode.DUPLICATE_RESOURCE, errorMessage: 'The user is named twice.' };
      const { credentials = [] } = users.get(user) ?? {};
      const credentialInfos = credentials.map((each) => ({ ...each, mechanism: SCRAM[each.mechanism].type }));
      if (credentials.length > 0) return { user, credentialInfos };
      return { user, errorCode: ErrorCode.RESOURCE_NOT_FOUND, errorMessage: 'The user has no credential.' };
    });
    return { results };
  },
);

function unacceptable(message: string): KafkaError {
  return new KafkaError(ErrorCode.UNACCEPTABLE_CREDENTIAL, message);
}

async function apply(change: Change, { users, access }: Security, principal: string | undefined): Promise<void> {
  if (change.name === '') throw unacceptable('A user needs a name.');
  const mechanism = SCRAM_MECHANISMS.find((each) => SCRAM[each].type === change.mechanism);
  if (!mechanism) throw new KafkaError(ErrorCode.UNSUPPORTED_SASL_MECHANISM, 'Unknown SCRAM mechanism.');
  // Whoever sets a password can sign in with it.
  const mayChangeAll = !access.isEnforced || users.isAdministrator(principal);
  const check: Precondition = ({ isAdministrator }) => {
    if (mayChangeAll || !isAdministrator) return;
    const message = "Only an administrator may change an administrator's credentials.";
    throw new KafkaError(ErrorCode.CLUSTER_AUTHORIZATION_FAILED, message);
  };
  if (!('salt' in change)) return users.removeVerifier(change.name, mechanism, check);

  const { iterations, salt, saltedPassword } = change;
  if (iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
    throw unacceptable(`The iterations must be from ${MIN_ITERATIONS} to ${MAX_ITERATIONS}.`);
  }
  if (salt.length === 0 || salt.length > MAX_SALT_BYTES) throw unacceptable(`A salt has 1 to ${MAX_SALT_BYTES} bytes.`);
  if (saltedPassword.length !== SCRAM[mechanism].sizeBytes) {
    throw unacceptable(`A salted password for ${mechanism} has ${SCRAM[mechanism].sizeBytes} bytes.`);
  }
  return users.setVerifiers(change.name, [verifierOf(mechanism, saltedPassword, change)], check);
}

function asKafkaError(error: unknown): unknown {
  if (isFailure(error, 'missing')) return new KafkaError(ErrorCode.RESOURCE_NOT_FOUND, error.message);
  return isFailure(error, 'usage') ? unacceptable(error.message) : error;
}

export const alterUserScramCredentials = defineHandler(
  api.AlterUserScramCredentials,
  [0, 0],
  async (request, services, call) => {
    const changes: Change[] = [...request.deletions, ...request.upsertions];
    if (changes.length > MAX_CHANGES) {
      const tooMany = { errorCode: ErrorCode.INVALID_REQUEST, errorMessage: `At most ${MAX_CHANGES} changes at once.` };
      return { results: Array.from(new Set(changes.map(({ name }) => name)), (user) => ({ user, ...tooMany })) };
    }
    const results = await forEachDistinct(
      changes,
      ({ name }) => name,
      async (change, isRepeated) => {
        try {
          if (isRepeated) throw new KafkaError(ErrorCode.DUPLICATE_RESOURCE, 'A request may change a user only once.');
          await apply(change, services.security, call.session.principal);
          return { user: change.name, errorMessage: null };
        } catch (error) {
          return { user: change.name, ...refused(asKafkaError(error)) };
        }
      },
    );
    return { results };
  },
);
