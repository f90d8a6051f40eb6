// What a connection to a SASL listener may send, and how its messages look after SaslHandshake version 0.
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { RequestHeader } from '../protocol/frames.ts';
import { ApiVersions, SaslAuthenticate, SaslHandshake } from '../protocol/generated/messages.ts';
import type { SaslAuthenticateResponseInput } from '../protocol/generated/messages.ts';
import type { Writer } from '../protocol/writer.ts';
import type { Session } from '../security/session.ts';
import type { Clock } from '../system/clock.ts';
import type { Handler } from './handler.ts';

/** Stands in for the header that such a message lacks. */
export const BARE_HEADER: RequestHeader = {
  apiKey: SaslAuthenticate.key,
  version: 0,
  correlationId: 0,
  clientId: null,
};

/** Throws, and so closes the connection, unless the client has a session or is on its way to one. */
export function checkSignedIn({ principal, expiresAtMs }: Session, { api }: Handler, clock: Clock): void {
  if (principal !== undefined && (expiresAtMs === undefined || clock.now() < expiresAtMs)) return;
  if (api === ApiVersions || api === SaslHandshake || api === SaslAuthenticate) return;
  const when = principal === undefined ? 'before sign-in. This listener needs SASL' : 'after its session had run out';
  throw new KafkaError(ErrorCode.ILLEGAL_SASL_STATE, `it sent ${api.name} ${when}`);
}

/** There is no room for an error, so the close that follows has to tell of it. */
export function writeBareReply(writer: Writer, { errorCode, authBytes }: SaslAuthenticateResponseInput): void {
  if (authBytes && !errorCode) writer.sized(() => writer.raw(authBytes));
}
