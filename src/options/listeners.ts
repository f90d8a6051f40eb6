// The Kafka ports that the options ask for.
import type { BrokerOptions } from '../options.ts';
import { MAIN_LISTENER, type Entrance } from '../security/session.ts';
import { isLoopback, isWildcard } from '../system/address.ts';
import { VarveError } from '../system/errors.ts';
import type { ClientCerts, Listen } from './listen-value.ts';

export interface ListenerPlan extends Listen, Entrance {
  name: string;
  clientCerts: ClientCerts;
}

/** The main one comes first. */
export function listenersOf(options: BrokerOptions): ListenerPlan[] {
  const { protocol, host, port, advertise, clientCerts, listen = [] } = options;
  return [{ name: MAIN_LISTENER, protocol, host, port, advertise, clientCerts }, ...listen].map((each) => ({
    ...each,
    usesTls: each.protocol.endsWith('ssl'),
    usesSasl: each.protocol.startsWith('sasl'),
    clientCerts: each.clientCerts ?? (each.protocol === 'ssl' && options.tlsClientCa ? 'required' : 'none'),
  }));
}

export function hasSignIn({ usesSasl, clientCerts }: ListenerPlan): boolean {
  return usesSasl || clientCerts !== 'none';
}

/** Whether some listener can tell its clients apart. Permissions then hold on all of them. */
export function signInIsOn(options: BrokerOptions): boolean {
  return listenersOf(options).some(hasSignIn);
}

function refuse(message: string): never {
  throw new VarveError('usage', message);
}

function checkOne(listener: ListenerPlan, options: BrokerOptions): void {
  const { name, protocol, host, usesTls, clientCerts } = listener;
  const isMain = name === MAIN_LISTENER;
  if (!isLoopback(host) && !options.allowAnonymous && !signInIsOn(options)) {
    refuse(
      `The host ${host} is not loopback, and no listener has sign-in: anyone who can connect may read, write and ` +
        'delete. Use the protocol sasl_ssl, or the host 127.0.0.1, or add --allow-anonymous (allowAnonymous) to accept that.',
    );
  }
  const told = listener.advertise?.host ?? host;
  if (isWildcard(told)) {
    const where = isMain ? '--advertise HOST[:PORT]' : `the listener "${name}", with ?advertise=HOST[:PORT],`;
    refuse(`Clients cannot connect to ${told}. Give ${where} an address that they can reach.`);
  }
  if (usesTls && !options.tlsCert) refuse(`The listener "${name}" uses ${protocol}. Add --tls-cert and --tls-key.`);
  if (clientCerts === 'none') return;
  if (!usesTls) refuse(`The listener "${name}" uses ${protocol}, and client certificates need ssl or sasl_ssl.`);
  if (!options.tlsClientCa) refuse(`The listener "${name}" asks for client certificates. Add --tls-client-ca.`);
}

export function checkListeners(options: BrokerOptions): void {
  const listeners = listenersOf(options);
  listeners.forEach((listener, index) => {
    const { name, host, port } = listener;
    const earlier = listeners.slice(0, index);
    if (earlier.some((each) => each.name === name)) {
      refuse(`Two listeners are named "${name}". Give --listen another name, as in NAME=${listener.protocol}://…`);
    }
    if (port !== 0 && earlier.some((each) => each.port === port && each.host === host)) {
      refuse(`The listener "${name}" has the port of another, ${port}. Change one of them.`);
    }
    checkOne(listener, options);
  });
  if (!options.tlsCert !== !options.tlsKey) refuse('Give both --tls-cert and --tls-key. They may name the same file.');
  if (options.tlsClientCa && listeners.every(({ clientCerts }) => clientCerts === 'none')) {
    refuse('No listener asks for the certificates of --tls-client-ca. Use --protocol ssl, or --client-certs required.');
  }
}

/** What is allowed, but is probably not meant. */
export function listenerWarnings(options: BrokerOptions): string[] {
  const listeners = listenersOf(options);
  const warnings = listeners
    .filter(({ protocol, host }) => protocol === 'sasl_plaintext' && !isLoopback(host))
    .map(({ name }) => `The listener "${name}" sends passwords, tokens and records unencrypted. Use sasl_ssl`);
  if (options.tlsCert && !listeners.some(({ usesTls }) => usesTls)) {
    warnings.push('No Kafka listener uses --tls-cert. Add --protocol ssl or --protocol sasl_ssl');
  }
  return warnings;
}
