// Makes certificates with Node alone.
import { generateKeyPairSync, randomBytes, sign, type KeyObject } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const DAY_MS = 86_400_000;

export function der(tag: number, ...parts: (Buffer | string)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const hex = (digits: string) => Buffer.from(digits, 'hex');
const oid = (digits: string) => der(6, hex(digits));
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const time = (ms: number) => der(23, new Date(ms).toISOString().replace(/^..|[-:T]|\.\d+/g, ''));
const extension = (id: string, value: Buffer) => sequence(oid(id), der(4, value));

const ECDSA_SHA256 = sequence(oid('2a8648ce3d040302'));
const TYPES = {
  ...{ CN: '550403', serial: '550405', C: '550406', L: '550407', ST: '550408', STREET: '550409' },
  ...{
    O: '55040a',
    OU: '55040b',
    email: '2a864886f70d010901',
    DC: '0992268993f22c640119',
    UID: '0992268993f22c640101',
  },
};

/** Its parts in stored order. A value is text or DER. */
export type Subject = Partial<Record<keyof typeof TYPES, string | Buffer>>[];

export interface Issued {
  cert: string;
  key: string;
  name: Buffer;
  privateKey: KeyObject;
}

interface Terms {
  /** Without one, it signs itself. */
  issuer?: Issued;
  isAuthority?: boolean;
  /** By default it is for localhost and 127.0.0.1. */
  dnsName?: string;
  isForServersOnly?: boolean;
  validDays?: [from: number, to: number];
}

/** A text is a common name. */
export function issue(subject: string | Subject, terms: Terms = {}): Issued {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const attribute = ([type, value]) => sequence(oid(TYPES[type]), typeof value === 'string' ? der(12, value) : value);
  const parts = typeof subject === 'string' ? [{ CN: subject }] : subject;
  const name = sequence(...parts.map((part) => der(0x31, ...Object.entries(part).map(attribute).sort(Buffer.compare))));
  const { issuer = { name, privateKey }, dnsName, validDays = [-1, 30] } = terms;
  const hosts = dnsName ? [der(0x82, dnsName)] : [der(0x82, 'localhost'), der(0x87, hex('7f000001'))];
  const extensions = [
    terms.isAuthority ? extension('551d13', hex('30030101ff')) : extension('551d11', sequence(...hosts)),
    ...(terms.isForServersOnly ? [extension('551d25', sequence(oid('2b06010505070301')))] : []),
  ];
  const body = sequence(
    ...[hex('a003020102'), der(2, hex('01'), randomBytes(8)), ECDSA_SHA256, issuer.name],
    ...[sequence(...validDays.map((days) => time(Date.now() + days * DAY_MS))), name],
    ...[publicKey.export({ type: 'spki', format: 'der' }), der(0xa3, sequence(...extensions))],
  );
  const signed = sequence(body, ECDSA_SHA256, der(3, hex('00'), sign('sha256', body, issuer.privateKey)));
  const cert = `-----BEGIN CERTIFICATE-----\n${signed.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
  return { cert, key: privateKey.export({ type: 'pkcs8', format: 'pem' }) as string, name, privateKey };
}

/** Writes an authority and a broker's certificate into the folder. `files` are the broker's options for them. */
export async function testAuthority(folder: string) {
  const authority = issue('Test authority', { isAuthority: true });
  const broker = issue('broker', { issuer: authority });
  const files = { tlsCert: join(folder, 'broker.crt'), tlsKey: join(folder, 'broker.key') };
  const caFile = join(folder, 'ca.crt');
  await writeFile(files.tlsCert, broker.cert);
  await writeFile(files.tlsKey, broker.key);
  await writeFile(caFile, authority.cert);
  /** A client's `tls` setting, with a certificate if it has a subject. */
  function client(subject?: string | Subject, terms: Terms = {}) {
    const own = subject === undefined ? undefined : issue(subject, { issuer: authority, ...terms });
    return { ca: authority.cert, cert: own?.cert, key: own?.key };
  }
  return { authority, broker, files, caFile, client };
}
