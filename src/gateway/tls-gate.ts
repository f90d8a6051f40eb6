import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { Certificates } from '../security/tls/certificates.ts';
import { certifiedPrincipal } from '../security/tls/subject.ts';
import { messageOf, systemCode } from '../system/errors.ts';

export interface TlsTerms {
  certificates: Certificates;
  clientCerts: 'required' | 'optional' | 'none';
  principalBy: 'subject' | 'cn';
}

export interface Outcome {
  /** Comes before the first request is read. */
  onSecure(socket: TLSSocket, principal: string | undefined): void;
  onRefused(cause: string): void;
}

const CAUSES: [codes: RegExp, cause: string][] = [
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|HTTP_REQUEST/,
    'it sent plaintext to a TLS port. Set its security.protocol to SSL or SASL_SSL',
  ],
  [/UNSUPPORTED_PROTOCOL|VERSION_TOO_LOW/, 'it does not speak TLS 1.2 or later'],
  [/PEER_DID_NOT_RETURN_A_CERTIFICATE/, 'it has no certificate from --tls-client-ca, and this listener requires one'],
  [
    /ALERT_(UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_)/,
    "it does not trust this broker's certificate, or the names in it",
  ],
];

function causeOf(error: Error): string {
  const code = systemCode(error) ?? 'no code';
  return CAUSES.find(([codes]) => codes.test(code))?.[1] ?? `the TLS handshake failed (${code})`;
}

/** Throws if the client is not to come in. */
function identify(socket: TLSSocket, { clientCerts, principalBy }: TlsTerms): string | undefined {
  const certificate = clientCerts === 'none' ? undefined : socket.getPeerX509Certificate();
  if (!certificate && clientCerts === 'required') throw new Error('it has no certificate');
  if (!certificate) return undefined;
  const fault = (socket as TLSSocket & { ssl: { verifyError(): Error | null } }).ssl.verifyError();
  if (fault) throw new Error(`its certificate does not pass the check against --tls-client-ca (${systemCode(fault)})`);
  return certifiedPrincipal(certificate.raw, principalBy);
}

/**
 * Starts the broker's side of TLS on an accepted socket. This does what `tls.Server` does, which cannot trust an
 * intermediate authority by itself, and does not tell why it refuses a certificate.
 */
export function startTls(accepted: Socket, terms: TlsTerms, outcome: Outcome): TLSSocket {
  const socket = new TLSSocket(accepted, {
    ...{ isServer: true, secureContext: terms.certificates.context },
    ...{ requestCert: terms.clientCerts !== 'none', rejectUnauthorized: terms.clientCerts === 'required' },
  });
  let isSecure = false;
  // Without a server, this is the only event for some of the errors.
  socket.on('_tlsError', (error: Error) => {
    if (!isSecure && systemCode(error) !== 'ECONNRESET') outcome.onRefused(causeOf(error));
    socket.destroy();
  });
  socket.once('secure', () => {
    let principal;
    try {
      principal = identify(socket, terms);
    } catch (error) {
      outcome.onRefused(messageOf(error));
      return void socket.destroy();
    }
    isSecure = true;
    outcome.onSecure(socket, principal);
  });
  return socket;
}
