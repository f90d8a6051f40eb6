// Brokers with sign-in on. Every user's password is `passwordOf(name)` unless a test gives another.
import type { ExecutionContext } from 'ava';
import type { Ports } from '../../src/broker.ts';
import { Connection } from '../../src/client/connection.ts';
import type { Sasl } from '../../src/client/sasl.ts';
import { systemNetwork, type Network } from '../../src/wiring/network.ts';
import type { BrokerOptionsInput } from '../../src/options.ts';
import type { Security } from '../../src/security/security.ts';
import { startTestBroker } from './broker.ts';
import { startTestCluster } from './cluster.ts';
import { until } from './records.ts';

export const ADMINISTRATOR = 'admin';

export const passwordOf = (name: string) => `the password of ${name}`;

export const saslOf = (username: string, password = passwordOf(username)) =>
  ({ mechanism: 'PLAIN', username, password }) as const;

/** The value of an Authorization header for the admin port. */
export const basicOf = (name: string, password = passwordOf(name)) =>
  `Basic ${Buffer.from(`${name}:${password}`).toString('base64')}`;

export async function connectAs(t: ExecutionContext, address: string, who: string | Sasl, clientId?: string) {
  const sasl = typeof who === 'string' ? saslOf(who) : who;
  const connection = await Connection.open(address, clientId, undefined, { sasl });
  t.teardown(() => connection.close());
  return connection;
}

/** A network that reveals the `security` of each broker that starts on it, in order. */
export function revealingNetwork(base: Network = systemNetwork) {
  const securities: Security[] = [];
  const startAdmin: Network['startAdmin'] = (parts) => (securities.push(parts.security), base.startAdmin(parts));
  return { securities, network: { ...base, startAdmin } };
}

/** `admin` is a connection of the administrator, and `connect` gives one that has not signed in. */
export async function startSignInBroker(
  t: ExecutionContext,
  options: BrokerOptionsInput = {},
  ports: Partial<Ports> = {},
) {
  const { securities, network } = revealingNetwork(ports.network);
  const broker = await startTestBroker(t, { protocol: 'sasl_plaintext', ...options }, { ...ports, network });
  const [security] = securities;
  const addUser = (name: string, password = passwordOf(name)) => security.users.setPassword(name, password);
  await security.users.setPassword(ADMINISTRATOR, passwordOf(ADMINISTRATOR), true);
  const as = (who: string | Sasl, clientId?: string) => connectAs(t, broker.address, who, clientId);
  return { ...broker, security, addUser, connectAs: as, admin: await as(ADMINISTRATOR) };
}

export type SignInBroker = Awaited<ReturnType<typeof startSignInBroker>>;

/** Each gateway's `wire` is the administrator's, and `securities` are the gateways' own, in order. */
export async function startSignInCluster(t: ExecutionContext, count = 2, options: BrokerOptionsInput = {}) {
  const { securities, network } = revealingNetwork();
  const cluster = await startTestCluster(t, count, { protocol: 'sasl_plaintext', ...options }, { network });
  const addUser = (name: string, password = passwordOf(name)) => securities[0].users.setPassword(name, password);
  await securities[0].users.setPassword(ADMINISTRATOR, passwordOf(ADMINISTRATOR), true);
  await until(() => securities.every(({ users }) => users.get(ADMINISTRATOR)));
  for (const gateway of cluster.gateways) gateway.wire = await connectAs(t, gateway.address, ADMINISTRATOR);
  return { ...cluster, securities, addUser };
}
