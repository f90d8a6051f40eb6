// Binds the Kafka ports.
import type { Ports } from '../broker.ts';
import type { Endpoint, GatewayAddress } from '../catalog/endpoints.ts';
import type { OpenPeer } from '../coordinator/peers/link.ts';
import { openSystemPeer } from '../coordinator/peers/peers.ts';
import type { Services } from '../gateway/handler.ts';
import type { TlsTerms } from '../gateway/tls-gate.ts';
import { systemNetwork, type Network } from './network.ts';
import type { BrokerOptions } from '../options.ts';
import { hasSignIn, listenersOf, type ListenerPlan } from '../options/listeners.ts';
import { formatAddress } from '../system/address.ts';
import type { Teardown } from '../system/teardown.ts';

export interface Listeners {
  advertised: GatewayAddress;
  /** The advertised `HOST:PORT` of each, by name. */
  addresses: Record<string, string>;
  openPeer: OpenPeer;
  serve(services: Services): void;
  stop(): Promise<void>;
}

export async function bindListeners(options: BrokerOptions, ports: Ports, teardown: Teardown): Promise<Listeners> {
  const { network = systemNetwork, certificates, logger } = ports;
  const termsOf = ({ usesTls, clientCerts }: ListenerPlan): TlsTerms | undefined =>
    usesTls ? { certificates: certificates!, clientCerts, principalBy: options.tlsPrincipal } : undefined;
  const bound: Awaited<ReturnType<Network['bind']>>[] = [];
  const stop = async (): Promise<void> => void (await Promise.all(bound.map((listener) => listener.stop())));
  teardown.add(stop);
  const plans = listenersOf(options);
  const listeners: Endpoint[] = [];
  for (const plan of plans) {
    const { name, protocol, host, usesTls, usesSasl } = plan;
    const listener = await network.bind(host, plan.port, { entrance: { name, usesTls, usesSasl }, tls: termsOf(plan) });
    bound.push(listener);
    listeners.push({ name, protocol, host, port: listener.port, ...plan.advertise, hasSignIn: hasSignIn(plan) });
  }
  const { host, port } = listeners[0]!;
  const peerTerms = options.catalog ? termsOf(plans[0]!) : undefined;
  const overTls = peerTerms && (await (await import('./peer-tls.ts')).peerOpener(peerTerms, host, logger, teardown));
  return {
    advertised: { host, port, listeners },
    addresses: Object.fromEntries(listeners.map((each) => [each.name, formatAddress(each.host, each.port)])),
    openPeer: ports.openPeer ?? overTls ?? openSystemPeer,
    serve: (services) => bound.forEach((listener) => listener.serve(services)),
    stop,
  };
}
