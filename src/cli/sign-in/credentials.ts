// What the sign-in flags of a client command come to, for either port.
import { readFile } from 'node:fs/promises';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { isLoopback } from '../../system/address.ts';
import { systemCode, VarveError } from '../../system/errors.ts';
import type { SignInFlags } from '../flags.ts';
import { refuse } from '../refuse.ts';
import { askHidden, readSecretFile } from './secret-input.ts';

export type Secret = { username: string; password: string } | { token: string };

export interface Credentials {
  secret?: Secret;
  /** Present if a flag asks for TLS. */
  tls?: SecureContextOptions;
}

export const ADD_CREDENTIALS = 'Add --user NAME, --token-file FILE or --client-cert FILE.';

async function passwordOf(user: string, file: string | undefined): Promise<string> {
  if (file) return readSecretFile(file, '--user-password-file');
  if (process.env.VARVE_PASSWORD) return process.env.VARVE_PASSWORD;
  if (!process.stdin.isTTY) refuse('--user needs a password. Set VARVE_PASSWORD, or add --user-password-file FILE.');
  return (await askHidden(`Password of ${user}: `))[0]!;
}

async function secretOf({ user, userPasswordFile, tokenFile }: SignInFlags): Promise<Secret | undefined> {
  if (user && tokenFile) refuse('Give --user or --token-file, not both.');
  if (user) return { username: user, password: await passwordOf(user, userPasswordFile) };
  const token = (tokenFile ? await readSecretFile(tokenFile, '--token-file') : process.env.VARVE_TOKEN)?.trim();
  if (token)
    return /^[!-~]+$/.test(token) ? { token } : refuse('A token has no spaces. Give it alone, without "Bearer".');
  if (userPasswordFile || process.env.VARVE_PASSWORD) refuse('A password is given, but not whose. Add --user NAME.');
  return undefined;
}

async function readPem(path: string | undefined, flag: string): Promise<string | undefined> {
  if (!path) return undefined;
  const bytes = await readFile(path).catch((error) =>
    refuse(`Cannot read the file of ${flag} (${systemCode(error)}).`),
  );
  const text = new TextDecoder().decode(bytes);
  return text.includes('-----BEGIN ') ? text : refuse(`The file of ${flag} is not in PEM format.`);
}

async function tlsOf(flags: SignInFlags): Promise<SecureContextOptions | undefined> {
  const { tls, tlsCa, clientCert, clientKey, clientKeyPasswordFile: passwordFile } = flags;
  if (clientKey && !clientCert) refuse('--client-key needs --client-cert.');
  if (!tls && !tlsCa && !clientCert) return undefined;
  const options = {
    ca: await readPem(tlsCa, '--tls-ca'),
    cert: await readPem(clientCert, '--client-cert'),
    key: await readPem(clientKey || clientCert, '--client-key'),
    passphrase: passwordFile ? await readSecretFile(passwordFile, '--client-key-password-file') : undefined,
  };
  try {
    createSecureContext(options);
  } catch (error) {
    const cure = 'Check that --client-key is its key, and give --client-key-password-file if that is encrypted.';
    refuse(`Cannot use --client-cert (${systemCode(error)}). ${cure}`);
  }
  return options;
}

export async function credentialsOf(flags: SignInFlags): Promise<Credentials> {
  return { tls: await tlsOf(flags), secret: await secretOf(flags) };
}

/** Call it before a secret is sent to `host` without TLS. */
export function allowCleartext(host: string, flags: SignInFlags): void {
  if (flags.allowCleartext || isLoopback(host)) return;
  refuse(`This would send a password or token to ${host} unencrypted. Use TLS, or add --allow-cleartext.`);
}

const TLS_CURES: [codes: RegExp, cure: string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/,
    "Add --tls-ca FILE, with the authority of the broker's certificate.",
  ],
  [/ALTNAME_INVALID/, 'Address the broker by a name that is in its certificate.'],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the broker's certificate, or check this machine's clock."],
  [/CERTIFICATE_REQUIRED|ALERT_HANDSHAKE_FAILURE/, 'Add --client-cert FILE and --client-key FILE.'],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|^EPROTO$/,
    'That port does not speak TLS. Leave out https:// and the TLS flags.',
  ],
];

/** A failure that names the flag to change, if TLS is at fault. */
export function explainTls(cause: unknown, where: string): VarveError | undefined {
  const code = systemCode(cause) ?? '';
  const cure = TLS_CURES.find(([codes]) => codes.test(code))?.[1];
  return cure ? new VarveError('usage', `TLS with ${where} failed (${code}). ${cure}`, { cause }) : undefined;
}
