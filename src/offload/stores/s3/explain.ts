// Turns what the SDK throws into a cause and a cure.
import { VarveError } from '../../../system/errors.ts';
import { formatBucketUrl } from '../archive-url.ts';
import { objectMissing } from '../failures.ts';
import { explainConnection } from './explain-connection.ts';
import type { S3Settings } from './settings.ts';

export interface Action {
  /** What a policy must allow for it, without the `s3:`. */
  permission:
    'GetObject' | 'PutObject' | 'DeleteObject' | 'ListBucket' | 'ListBucketMultipartUploads' | 'AbortMultipartUpload';
  key?: string;
}

interface SdkError extends Partial<NodeJS.ErrnoException> {
  Code?: string;
  Region?: string;
  $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
  $response?: { headers: Record<string, string> };
  $responseBodyText?: string;
}

/** A reply that says success and lacks what S3 always sends with it. */
export class ForeignReply extends Error {}

/** A reply that says success and reports a failure, in S3's terms. */
export function refusedWith(Code: string | undefined, message?: string): Error {
  return Object.assign(new Error(message), { Code: Code ?? 'InternalError' });
}

export function objectName(settings: S3Settings, key = ''): string {
  return `${formatBucketUrl(settings)}/${key}`;
}

export function replyStatus(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

/** Whether the server turned the request away undone, and may take it now. */
export function wasPutOff(error: unknown): boolean {
  const { Code, $metadata } = error as SdkError;
  return Code === 'SlowDown' || (Code === 'RequestTimeTooSkewed' && $metadata?.clockSkewCorrected === true);
}

const PASSING_CODES =
  /^(InternalError|SlowDown|RequestTimeout|OperationAborted|NoSuchUpload|IncompleteBody|BadDigest)$/;
const REGION_CODES = /^(AuthorizationHeaderMalformed|PermanentRedirect|InvalidRegion|IllegalLocationConstraint.*)$/;

/** What a person must put right, in words that follow the server's name. */
function mistakeOf(error: SdkError, action: Action, settings: S3Settings): string | undefined {
  switch (error.Code) {
    case 'InvalidAccessKeyId':
      return 'does not know the access key. Check AWS_ACCESS_KEY_ID, or the key in your AWS profile.';
    case 'SignatureDoesNotMatch':
      return 'refused the signature: the secret key is wrong, or a proxy changed the request. Check AWS_SECRET_ACCESS_KEY, or the secret in your AWS profile.';
    case 'ExpiredToken':
    case 'InvalidToken':
    case 'InvalidTokenId':
      return 'refused the session token as wrong or expired. Renew AWS_SESSION_TOKEN, or unset it if the keys are permanent.';
    case 'AccessDenied':
      return `denied access to ${objectName(settings, action.key)}. Allow s3:${action.permission} for these keys.`;
    case 'NoSuchBucket':
      return `has no bucket '${settings.bucket}'. Create it, or correct --archive.`;
    case 'RequestTimeTooSkewed':
      return `refused the request because its clock and this machine's differ. Here it is ${new Date().toISOString()}. Set both clocks, with NTP for example.`;
  }
  if (!REGION_CODES.test(error.Code ?? '')) return undefined;
  const region = error.Region ?? error.$response?.headers['x-amz-bucket-region'];
  if (region === settings.region) return undefined;
  return `does not keep the bucket '${settings.bucket}' in the region '${settings.region}'. Set AWS_REGION to ${region ?? "the bucket's region"}.`;
}

function explainReply(error: SdkError, action: Action, settings: S3Settings, server: string): VarveError {
  const status = replyStatus(error) ?? 200;
  const name = objectName(settings, action.key);
  if (error.Code === 'NoSuchKey') return objectMissing(name);
  const mistake = mistakeOf(error, action, settings);
  if (mistake) return new VarveError('usage', `${server} ${mistake}`);

  // A server may quote the request, and a session token with it.
  const detail = `${error.Code}: ${error.message?.replace(/\S{32,}/g, '…').slice(0, 200)}`;
  const failed = `${server} failed ${action.permission} on ${name} (${error.Code ? detail : `HTTP ${status}`}).`;
  if (status >= 500 || status === 408 || status === 429 || PASSING_CODES.test(error.Code ?? '')) {
    return new VarveError('unavailable', `${failed} If this lasts, check the server's health, free space and log.`);
  }
  if (error.Code) return new VarveError('usage', `${failed} Check the bucket's settings and the server's log.`);
  if (status === 400 && /https/i.test(error.$responseBodyText ?? '')) {
    return new VarveError('usage', `${server} expects TLS. Start --s3-endpoint with https://.`);
  }
  const cure = 'Point --s3-endpoint at the S3 API itself, not at a web console or a proxy that redirects.';
  return new VarveError(
    'usage',
    `What answers at ${settings.endpoint ?? 'AWS'} is not an S3 server (HTTP ${status}). ${cure}`,
  );
}

/** Two mistakes for which a server may end the connection before it can be heard. */
function whyHangUp({ permission }: Action, { endpoint }: S3Settings): string {
  if (permission === 'PutObject') return " If only uploads fail, check s3:PutObject and the bucket's quota.";
  return endpoint?.startsWith('http:') ? ' If it expects TLS, start --s3-endpoint with https://.' : '';
}

/** The result keeps no `cause`: the SDK's errors hold the signed request, and may hold a credential helper's output. */
export function explain(thrown: unknown, action: Action, settings: S3Settings): VarveError {
  if (thrown instanceof VarveError) return thrown;
  const error = thrown as SdkError;
  if (error.name === 'CredentialsProviderError' || error.name === 'TokenProviderError') {
    const profile = process.env.AWS_PROFILE ? ` in the profile '${process.env.AWS_PROFILE}'` : '';
    const cure =
      'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set AWS_PROFILE to a profile that has keys or is logged in.';
    return new VarveError('usage', `Found no credentials for ${formatBucketUrl(settings)}${profile}. ${cure}`);
  }
  const server = settings.endpoint ? `The S3 server at ${settings.endpoint}` : `AWS S3 in ${settings.region}`;
  // A reply that broke off has a status too.
  const isReply = replyStatus(error) !== undefined && !error.code && error.name !== 'TimeoutError';
  return isReply || error.Code || error instanceof ForeignReply
    ? explainReply(error, action, settings, server)
    : explainConnection(thrown, server, whyHangUp(action, settings));
}
