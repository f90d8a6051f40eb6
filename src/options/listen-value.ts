// The spelling of --listen: [NAME=]PROTOCOL://HOST:PORT[?advertise=HOST[:PORT]&client-certs=MODE]
import { z } from 'zod/v3';
import type { Address } from '../system/address.ts';
import { address, host, integer, oneOf, text, value } from './values.ts';

export const protocol = oneOf(['plaintext', 'ssl', 'sasl_plaintext', 'sasl_ssl']);
export const clientCerts = oneOf(['required', 'optional', 'none']);

export type Protocol = (typeof protocol)['_output'];
export type ClientCerts = (typeof clientCerts)['_output'];

export interface Listen {
  name: string;
  protocol: Protocol;
  host: string;
  port: number;
  advertise?: Address | undefined;
  clientCerts?: ClientCerts | undefined;
}

const MAX_LISTENERS = 32;

const name = text('a name', (input) => /^[\w-]{1,64}$/.test(input)).transform((input) => input.toLowerCase());
const parts = z
  .object({
    ...{ name, protocol, host, port: integer(0, 65_535) },
    ...{ advertise: address.optional(), clientCerts: clientCerts.optional() },
  })
  .strict();

function split(spelling: string): object | undefined {
  const [, given, scheme, host, port, query] =
    /^(?:([\w-]+)=)?(\w+):\/\/([^?]+):(\d+)\/?(?:\?(.*))?$/.exec(spelling) ?? [];
  const settings = new URLSearchParams(query);
  const { advertise, 'client-certs': clientCerts, ...unknown } = Object.fromEntries(settings);
  if (Object.keys(unknown).length > 0 || new Set(settings.keys()).size < settings.size) return undefined;
  return { name: given ?? scheme, protocol: scheme, host, port, advertise, clientCerts };
}

/** One text may hold several, with commas or spaces between them. */
export const listen = value<Listen[], string | (string | Listen)[]>(
  '[NAME=]PROTOCOL://HOST:PORT[?advertise=HOST[:PORT]&client-certs=required|optional|none], ' +
    'where PROTOCOL is plaintext, ssl, sasl_plaintext or sasl_ssl',
  (input) => {
    const each = [input]
      .flat()
      .flatMap((item) => (typeof item === 'string' ? (item.match(/[^\s,]+/g) ?? []).map(split) : [item]));
    return z.array(parts).max(MAX_LISTENERS).safeParse(each).data;
  },
);
