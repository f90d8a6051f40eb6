import type { BrokerOptions } from '../options.ts';
import { formatAddress } from '../system/address.ts';
import { shellWord } from '../system/format.ts';
import { declared, flagOf } from './declarations.ts';
import type { Listen } from './listen-value.ts';

const ABOUT_SIGN_IN = /^(protocol$|clientCerts$|tls|oauth)/;

function spell({ name, protocol, host, port, advertise, clientCerts }: Listen): string {
  const told = advertise && formatAddress(advertise.host, advertise.port ?? 0).replace(/:0$/, '');
  const query = [told && `advertise=${told}`, clientCerts && `client-certs=${clientCerts}`].filter(Boolean).join('&');
  return `${name}=${protocol}://${formatAddress(host, port)}${query && `?${query}`}`;
}

/** The flags that give a broker the sign-in of this one. They name files, and hold no secret. */
export function signInFlagsOf(options: BrokerOptions): string {
  const flags = declared.flatMap(([key, { default: preset }]) => {
    const value = options[key];
    if (!ABOUT_SIGN_IN.test(key) || typeof value !== 'string' || value === preset) return [];
    // A URL may carry a key in its user part or its query.
    return `${flagOf(key)} ${/^\w+:\/\/.*[@?]/.test(value) ? 'URL' : shellWord(value)}`;
  });
  return [...flags, ...(options.listen ?? []).map((each) => `--listen ${shellWord(spell(each))}`)].join(' ');
}
