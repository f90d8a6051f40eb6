import { messageOf, systemCode, VarveError, type FailureKind } from '../../../system/errors.ts';

const CHECK_ADDRESS = 'Check that it is running, and that --s3-endpoint and the network lead to it.';
const BROKEN = /^(ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE)$/;

/** By the code that Node gives. The first match counts, and its words follow the server's name. */
const CAUSES: [code: RegExp, kind: FailureKind, words: string][] = [
  [/^ERR_TLS_CERT_ALTNAME/, 'usage', 'has a certificate for another name. Use that name in --s3-endpoint.'],
  [
    /^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/,
    'usage',
    "has a certificate that is not valid today. Renew it, or set this machine's clock.",
  ],
  [
    /CERT|^UNABLE_TO_VERIFY|^INVALID_CA$/,
    'usage',
    'has a certificate that is not trusted. Point AWS_CA_BUNDLE at a PEM file that holds the certificate of its CA.',
  ],
  [
    /^EPROTO$|^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)$/,
    'usage',
    'did not agree on TLS. If it serves plain HTTP, start --s3-endpoint with http://.',
  ],
  [/^HPE_/, 'usage', 'does not speak HTTP, so it is not an S3 server. Check the port and the scheme in --s3-endpoint.'],
  [
    /^ERR_INVALID_CHAR$/,
    'usage',
    'cannot be sent these credentials. Remove the line break or other stray character from the access key or session token.',
  ],
  [/^(ENOTFOUND|EAI_AGAIN)$/, 'unavailable', 'is unreachable: its name does not resolve. Check --s3-endpoint and DNS.'],
  [/^ECONNREFUSED$/, 'unavailable', `is unreachable: it refused the connection. ${CHECK_ADDRESS}`],
];

/** For a request that got no whole reply. */
export function explainConnection(error: unknown, server: string, hangUpHint: string): VarveError {
  const code = systemCode(error) ?? '';
  const cause = CAUSES.find(([pattern]) => pattern.test(code));
  if (cause) return new VarveError(cause[1], `${server} ${cause[2]}`);

  if (BROKEN.test(code)) {
    return new VarveError(
      'unavailable',
      `${server} closed the connection before it had answered. ${CHECK_ADDRESS}${hangUpHint}`,
    );
  }
  const reason = (error as Error).name === 'TimeoutError' ? 'it did not answer in time' : code || messageOf(error);
  return new VarveError('unavailable', `${server} is unreachable: ${reason}. ${CHECK_ADDRESS}`);
}
