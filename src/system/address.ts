import { BlockList, isIP, isIPv6 } from 'node:net';

export interface Address {
  /** A name or an IP address, without brackets. */
  host: string;
  port?: number;
}

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

const wildcard = new BlockList();
wildcard.addAddress('0.0.0.0');
wildcard.addAddress('::', 'ipv6');

function isIn(list: BlockList, host: string): boolean {
  return isIP(host) !== 0 && list.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** Other names count as not loopback, because what they resolve to can change. */
export function isLoopback(host: string): boolean {
  return host.toLowerCase() === 'localhost' || isIn(loopback, host);
}

export function isWildcard(host: string): boolean {
  return isIn(wildcard, host);
}

/** Reads `HOST` or `HOST:PORT`. An IPv6 address needs brackets before a port. */
export function parseAddress(text: string): Address | undefined {
  if (isIPv6(text)) return { host: text };
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([\w.-]{1,253}))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = bracketed !== undefined && isIPv6(bracketed) ? bracketed : plain;
  if (host === undefined) return undefined;
  return port === undefined ? { host } : { host, port: Number(port) };
}

export function formatAddress(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}
