// The two requests by which a client signs in, and a gateway proves itself to another.
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import {
  SaslAuthenticate,
  SaslHandshake,
  type SaslAuthenticateResponseInput,
} from '../../../protocol/generated/messages.ts';
import { Conversation } from '../../../security/sasl/conversation.ts';
import { GATEWAY } from '../../../security/session.ts';
import { isFailure } from '../../../system/errors.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { whyOf } from '../../refusals.ts';

export const saslHandshake = defineHandler(SaslHandshake, [0, 1], ({ mechanism }, { security }, call) => {
  const { session } = call;
  // Only a session that has an end can be renewed.
  if (session.principal !== undefined && session.expiresAtMs === undefined) {
    return { errorCode: ErrorCode.ILLEGAL_SASL_STATE };
  }
  const mechanisms = [...security.signIn.mechanisms.keys()];
  try {
    (session.conversation ??= new Conversation(security.signIn)).begin(mechanism, call.version === 0, call);
    return { mechanisms };
  } catch (error) {
    call.hangUp();
    return { errorCode: refusal(error).code, mechanisms };
  }
});

/** Gateways send no handshake, on any kind of listener. */
function withoutHandshake(bytes: Buffer, { peerSessions }: Services, call: Call): SaslAuthenticateResponseInput {
  const { session, signal } = call;
  const authBytes = session.conversation ? undefined : peerSessions.authenticate(signal, bytes);
  if (peerSessions.of(signal)) session.principal = GATEWAY;
  if (authBytes) return { authBytes };
  if (session.principal === undefined) call.hangUp();
  return { errorCode: ErrorCode.ILLEGAL_SASL_STATE, errorMessage: 'No SaslHandshake has begun a sign-in.' };
}

export const saslAuthenticate = defineHandler(SaslAuthenticate, [0, 2], ({ authBytes }, services, call) => {
  const { conversation } = call.session;
  if (!conversation?.isUnderWay) return withoutHandshake(authBytes, services, call);
  return conversation.hear(authBytes, call).catch((error) => {
    call.hangUp();
    // Clients give up on a refusal, but connect again after a silent close.
    if (isFailure(error, 'unavailable')) return null;
    return whyOf(refusal(error));
  });
});
