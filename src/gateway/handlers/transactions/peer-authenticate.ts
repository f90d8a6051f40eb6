import { AUTHENTICATE_VERSION } from '../../../coordinator/peers/proof.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { SaslAuthenticate } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Handler } from '../../handler.ts';

/** Only for the other gateways of a cluster, so clients are not told of it. */
export const peerAuthenticate: Handler = {
  ...defineHandler(SaslAuthenticate, [AUTHENTICATE_VERSION, AUTHENTICATE_VERSION], (request, services, { signal }) => {
    const authBytes = services.peerSessions.authenticate(signal, request.authBytes);
    if (authBytes) return { authBytes };
    return { errorCode: ErrorCode.SASL_AUTHENTICATION_FAILED, errorMessage: 'That is no gateway of this cluster.' };
  }),
  isUnlisted: true,
};
