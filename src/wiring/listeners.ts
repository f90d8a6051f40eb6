// Binds the Kafka ports.
import type { Ports } from '../broker.ts';
import type { Services } from '../gateway/handler.ts';
import { systemNetwork } from '../network.ts';
import type { BrokerOptions } from '../options.ts';
import { listenersOf, type ListenerPlan } from '../options/listeners.ts';
import { formatAddress } from '../system/address.ts';
import type { Teardown } from '../system/teardown.ts';

export interface Listeners {
  /** As they were bound, the main one first. */
  plans: ListenerPlan[];
  /** The address that the clients of each are told. */
  endpoints: { name: string; protocol: string; host: string; port: number }[];
  serve(services: Services): void;
  stop(): Promise<void>;
}

export async function bindListeners(options: BrokerOptions, ports: Ports, teardown: Teardown): Promise<Listeners> {
  const { network = systemNetwork, certificates } = ports;
  const bound: Awaited<ReturnType<typeof network.bind>>[] = [];
  const stop = async (): Promise<void> => void (await Promise.all(bound.map((listener) => listener.stop())));
  teardown.add(stop);
  const plans: ListenerPlan[] = [];
  for (const plan of listenersOf(options)) {
    const { name, usesTls, usesSasl, clientCerts } = plan;
    const tls = usesTls ? { certificates: certificates!, clientCerts, principalBy: options.tlsPrincipal } : undefined;
    const listener = await network.bind(plan.host, plan.port, { entrance: { name, usesTls, usesSasl }, tls });
    bound.push(listener);
    plans.push({ ...plan, port: listener.port });
  }
  return {
    plans,
    endpoints: plans.map(({ name, protocol, host, port, advertise }) => ({ name, protocol, host, port, ...advertise })),
    serve: (services) => bound.forEach((listener) => listener.serve(services)),
    stop,
  };
}

export function addressesOf({ endpoints }: Listeners): Record<string, string> {
  return Object.fromEntries(endpoints.map(({ name, host, port }) => [name, formatAddress(host, port)]));
}
