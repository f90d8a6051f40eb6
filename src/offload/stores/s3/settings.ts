// Reads the AWS variables and profiles. The SDK finds the keys by itself.
import { loadConfig } from '@smithy/core/config';
import { readFile } from 'node:fs/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { messageOf, VarveError } from '../../../system/errors.ts';
import { normalizeEndpoint, type BucketUrl } from '../archive-url.ts';

export interface S3Target extends BucketUrl {
  /** Absent for AWS. */
  endpoint?: string;
}

export interface S3Settings extends S3Target {
  region: string;
  /** Absent for the CAs that Node trusts. */
  trust?: SecureContext;
  connectTimeoutMs: number;
  /** The longest silence in a request or its reply, bodies included. */
  idleTimeoutMs: number;
}

/** Unlike the SDK's own look-up of a region, this never falls back on the instance metadata address. */
function lookUp(variables: string[], profileKey: string): Promise<string | undefined> {
  return loadConfig<string | undefined>(
    {
      environmentVariableSelector: (env) => variables.map((name) => env[name]).find(Boolean),
      configFileSelector: (profile) => profile[profileKey] || undefined,
      default: undefined,
    },
    { preferredFile: 'credentials' },
  )();
}

async function loadTrust(): Promise<SecureContext | undefined> {
  const path = await lookUp(['AWS_CA_BUNDLE'], 'ca_bundle');
  if (!path) return undefined;
  const cure = 'Point AWS_CA_BUNDLE at a PEM file that holds the certificate of your CA.';
  const bundle = await readFile(path, 'utf8').catch((error) => {
    throw new VarveError('usage', `Cannot read the CA bundle: ${messageOf(error)}. ${cure}`);
  });
  if (!bundle.includes('CERTIFICATE-----')) throw new VarveError('usage', `${path} holds no certificate. ${cure}`);
  // Node drops its extra CAs once it is given any. It has warned already if it could not read them.
  const extra = await readFile(process.env.NODE_EXTRA_CA_CERTS ?? '', 'utf8').catch(() => '');
  return createSecureContext({ ca: [bundle, extra].filter(Boolean) });
}

export async function loadSettings(target: S3Target): Promise<S3Settings> {
  const named = target.endpoint ?? (await lookUp(['AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL'], 'endpoint_url'));
  const endpoint = named && normalizeEndpoint(named);
  const region = (await lookUp(['AWS_REGION', 'AWS_DEFAULT_REGION'], 'region')) ?? 'us-east-1';
  if (!/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/i.test(region)) {
    throw new VarveError('usage', `'${region}' is not a region. Set AWS_REGION to a name such as us-east-1.`);
  }
  const trust = endpoint?.startsWith('http:') ? undefined : await loadTrust();
  return { ...target, endpoint, region, trust, connectTimeoutMs: 5000, idleTimeoutMs: 30_000 };
}
