import { BlockList, isIP, SocketAddress } from 'node:net';

const MAPPED_PREFIX = '::ffff:';

/** A socket that listens on IPv6 too shows an IPv4 client as `::ffff:10.0.0.1`, and a link-local one with its zone. */
export function plainHost(address: string): string {
  if (!address.includes(':')) return address;
  if (address.startsWith(MAPPED_PREFIX) && address.includes('.')) return address.slice(MAPPED_PREFIX.length);
  return address.split('%', 1)[0]!;
}

/** An ACL's host as a socket would show it. Kafka's users write `0:0:0:0:0:0:0:1` for `::1`. */
export function normalHost(host: string): string {
  return isIP(host) === 6 ? plainHost(new SocketAddress({ address: host, family: 'ipv6' }).address) : host;
}

/** Whether an address, as `plainHost` gives it, is in a range. */
export type Range = (address: string) => boolean;

/** Nothing unless `text` is like `10.0.0.0/8` or `2001:db8::/32`. */
export function parseRange(text: string): Range | undefined {
  const [, network = '', length] = /^([^/%]+)\/(\d{1,3})$/.exec(text) ?? [];
  const version = isIP(network);
  if (version === 0 || Number(length) > (version === 4 ? 32 : 128)) return undefined;
  if (version === 6 && isIP(normalHost(network)) === 4) return undefined;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(network, Number(length), family);
  return (address) => address.includes(':') === (version === 6) && list.check(address, family);
}
