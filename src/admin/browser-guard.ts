import type { IncomingHttpHeaders } from 'node:http';
import { isLoopback, parseAddress } from '../system/address.ts';

/**
 * Any web page can make its visitor's browser send requests to a local port. Returns why a request may be one of
 * those, or undefined. Programs such as curl send neither Origin nor Sec-Fetch-Site.
 */
export function browserRefusal(headers: IncomingHttpHeaders, listensOnLoopback: boolean): string | undefined {
  const { host = '', origin, 'sec-fetch-site': site } = headers;
  // A page can point its own name at 127.0.0.1, and then passes as the same origin.
  if (listensOnLoopback && !isLoopback(parseAddress(host)?.host ?? '')) {
    return 'The Host header must name a loopback address, such as 127.0.0.1 or localhost.';
  }
  const isOwnOrigin = origin === undefined || origin.replace(/^https?:\/\//, '') === host;
  if (!isOwnOrigin || site === 'cross-site' || site === 'same-site') return 'Requests from other sites are refused.';
  return undefined;
}
