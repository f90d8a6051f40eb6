// Gateways reach each other through the main listener, so with TLS there they are its clients too.
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import { connect } from 'node:tls';
import type { Logger } from 'pino';
import { Connection } from '../client/connection.ts';
import type { OpenPeer } from '../coordinator/peers/link.ts';
import { PEER_CLIENT_ID } from '../coordinator/peers/peers.ts';
import { startTls, type TlsTerms } from '../gateway/tls-gate.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { deferred } from '../system/signal.ts';
import type { Teardown } from '../system/teardown.ts';

/** Shakes hands with itself, in memory, as another gateway with the same options would. Gives what is wrong. */
async function rehearse(terms: TlsTerms, host: string): Promise<string | undefined> {
  const [near, far] = duplexPair();
  const verdict = deferred<string | undefined>();
  const server = startTls(far as Socket, terms, {
    onSecure: () => verdict.resolve(undefined),
    onRefused: (cause) => verdict.resolve(cause),
  });
  const client = connect({ socket: near, host, secureContext: terms.certificates.peerContext }).on('error', () => {});
  try {
    await once(client, 'secureConnect');
    const cause = await verdict.promise;
    const cure = 'It must come from --tls-client-ca and allow clientAuth. Or ask for certificates on another listener.';
    return cause && `The other gateways would refuse --tls-cert from this one as a client: ${cause}. ${cure}`;
  } catch (error) {
    const cure = 'It must name the advertised host, and its authority must be in that file or in --tls-peer-ca.';
    return `The other gateways would not trust --tls-cert at ${host} (${messageOf(error)}). ${cure}`;
  } finally {
    client.destroy();
    server.destroy();
  }
}

/** Otherwise a wrong certificate would show only as transactions that wait. */
export async function peerOpener(terms: TlsTerms, host: string, logger: Logger, teardown: Teardown): Promise<OpenPeer> {
  const { certificates } = terms;
  const fault = await rehearse(terms, host);
  if (fault) throw new VarveError('usage', fault);
  const cancel = certificates.onChange(() => void rehearse(terms, host).then((later) => later && logger.error(later)));
  teardown.add(() => Promise.resolve(cancel()));
  return (address, signal) =>
    Connection.open(address, PEER_CLIENT_ID, signal, { tls: { secureContext: certificates.peerContext } });
}
