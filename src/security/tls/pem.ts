// Certificates and keys from PEM files. No message quotes a file, because it may hold a key.
import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { messageOf, VarveError } from '../../system/errors.ts';

export interface PemFile {
  /** The flag and the path, for messages. */
  label: string;
  bytes: Buffer;
}

export interface KeyedChain {
  /** The broker's own certificate first. */
  chain: X509Certificate[];
  /** As PEM, not encrypted. */
  key: string;
}

function refuse({ label }: PemFile, problem: string): never {
  throw new VarveError('usage', `${label} ${problem}`);
}

/** Windows saves text with a byte order mark, and PowerShell as UTF-16. */
function textOf({ bytes }: PemFile): string {
  const mark = bytes.toString('hex', 0, 2);
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8').decode(bytes);
}

/** The blocks with such a label, without the indentation and line ends that they were saved with. */
function blocksOf(file: PemFile, label: RegExp): string[] {
  const pieces = textOf(file).split('-----BEGIN ').slice(1);
  return pieces.flatMap((piece) => {
    const name = piece.slice(0, piece.indexOf('-----'));
    if (!label.test(name)) return [];
    const end = piece.indexOf(`-----END ${name}-----`);
    if (end < 0) refuse(file, 'is cut short: a BEGIN line has no END line.');
    const lines = piece.slice(name.length + 5, end).split(/[\r\n]/);
    const headers = lines.filter((line) => line.includes(':')).map((line) => `${line.trim()}\n`);
    const base64 = lines.filter((line) => !line.includes(':')).join('');
    const body = base64.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n');
    return [`-----BEGIN ${name}-----\n${headers.join('')}${headers.length ? '\n' : ''}${body}-----END ${name}-----\n`];
  });
}

export function certificatesOf(file: PemFile): X509Certificate[] {
  const blocks = blocksOf(file, /^(TRUSTED )?CERTIFICATE$/);
  if (blocks.length === 0) {
    refuse(file, 'holds no PEM certificate, which starts with "-----BEGIN CERTIFICATE-----". Convert it with openssl.');
  }
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return refuse(file, 'holds a damaged certificate. Copy it again.');
  }
}

function keyOf(file: PemFile, passwordFile: PemFile | undefined): KeyObject {
  const [key] = blocksOf(file, /^[A-Z ]*PRIVATE KEY$/);
  if (!key) refuse(file, 'holds no PEM private key. Convert it with openssl.');
  const isEncrypted = /ENCRYPTED[ \n]/.test(key);
  if (isEncrypted && !passwordFile)
    refuse(file, 'is encrypted. Name a file with its password in --tls-key-password-file.');
  try {
    return createPrivateKey({ key, passphrase: passwordFile && textOf(passwordFile).split(/[\r\n]/)[0] });
  } catch {
    return refuse(
      file,
      isEncrypted ? `does not open with the password in ${passwordFile!.label}.` : 'holds a damaged key.',
    );
  }
}

export function keyedChainOf([certFile, keyFile, passwordFile]: PemFile[], nowMs: number): KeyedChain {
  const certificates = certificatesOf(certFile!);
  const privateKey = keyOf(keyFile!, passwordFile);
  const own = certificates.find((each) => each.checkPrivateKey(privateKey));
  if (!own) refuse(keyFile!, `is not the key of ${certFile!.label}.`);
  if (Date.parse(own.validTo) < nowMs) refuse(certFile!, `expired on ${own.validTo}. Renew it.`);
  if (Date.parse(own.validFrom) > nowMs) refuse(certFile!, `is not valid until ${own.validFrom}. Check the clock.`);
  const chain = [own, ...certificates.filter((each) => each !== own)];
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
  try {
    createSecureContext({ cert: chain.join(''), key });
  } catch (error) {
    refuse(certFile!, `cannot be used for TLS (${messageOf(error)}).`);
  }
  return { chain, key };
}
