// The ports that a broker binds, and the addresses that it tells its clients.
import type { BrokerOptions } from '../options.ts';
import { listenersOf, listenerWarnings, type ListenerPlan } from '../options/listeners.ts';
import { MAIN_LISTENER } from '../security/session.ts';
import { formatAddress, isLoopback, isWildcard } from '../system/address.ts';
import type { CatalogView } from './catalog-view.ts';
import { fail, warning, type Checkup, type Verdict } from './checkup.ts';
import { HeldPort, occupantOf, type Occupant } from './ports.ts';

function localHost(host: string): string {
  return isWildcard(host) ? (host.includes(':') ? '::1' : '127.0.0.1') : host;
}

/** Fails if what has the port cannot be the broker of this catalog. */
function judgeOccupant(
  occupant: Occupant,
  listener: ListenerPlan,
  view: CatalogView | undefined,
  flag: string,
): string {
  const address = formatAddress(listener.host, listener.port);
  const cure = `Stop it, or choose another port with ${flag}.`;
  // Such a listener only hangs up on a client without a certificate.
  const isMute = occupant.kind === 'stranger' && listener.clientCerts === 'required';
  if (occupant.kind !== 'broker' && !isMute)
    fail(`A program that is no ${listener.protocol} broker has ${address}. ${cure}`);
  const clusterId = occupant.kind === 'broker' ? occupant.clusterId : undefined;
  if (view && (view.isNew || (clusterId && clusterId !== view.state.clusterId))) {
    fail(`A broker with other data has ${address}. ${cure} To check that broker, give its --data-dir or --catalog.`);
  }
  return `${view && clusterId ? 'This' : 'A'} broker is running on ${address}.`;
}

function judgeAdvertised(
  other: Occupant | undefined,
  listener: ListenerPlan,
  bound: number,
  flag: string,
): string | Verdict {
  const { host = listener.host, port = bound } = listener.advertise ?? {};
  const told = `Clients are told ${formatAddress(host, port)}`;
  const cure = `Set ${flag} to a name and port by which clients reach this machine.`;
  if (other?.kind === 'nothing') {
    const found = `${told}, which cannot be reached from here (${other.reason}).`;
    if (port === bound || /^E(NOTFOUND|AI_)/.test(other.reason)) fail(`${found} Check DNS and the firewall. ${cure}`);
    return warning(`${found} That is right only if that port is mapped to ${bound} for clients, as for a container.`);
  }
  if (other) fail(`${told}, where something else answers. ${cure}`);
  if (isLoopback(host) && !isLoopback(listener.host))
    return warning(`${told}, which other machines take for themselves. ${cure}`);
  return `${told}, which leads here.`;
}

/** Resolves with whether a broker runs on it. */
async function checkListener(
  checkup: Checkup,
  listener: ListenerPlan,
  view: CatalogView | undefined,
): Promise<boolean> {
  const isMain = listener.name === MAIN_LISTENER;
  const cure = `Give ${isMain ? '--host and --port' : '--listen'} an address of this machine that this user may bind.`;
  const part = checkup.part(isMain ? 'network' : `network.${listener.name}`, cure);
  let held: HeldPort | undefined;
  let occupant: Occupant | undefined;
  const isUsable = await part.check('port', async () => {
    held = await HeldPort.take(listener.host, listener.port);
    if (held) return `${formatAddress(listener.host, held.port)} is free.`;
    occupant = await occupantOf(localHost(listener.host), listener.port, listener);
    return judgeOccupant(occupant, listener, view, isMain ? '--port' : '--listen');
  });
  if (!isUsable) return (part.skip('The port cannot be used.', 'advertised'), false);

  await part.check('advertised', async () => {
    const bound = held?.port ?? listener.port;
    const { host = listener.host, port = bound } = listener.advertise ?? {};
    const found = await (held ? held.otherAt(host, port) : occupantOf(host, port, listener));
    const isSame = JSON.stringify(found) === JSON.stringify(occupant);
    return judgeAdvertised(
      isSame ? undefined : found,
      listener,
      bound,
      isMain ? '--advertise' : '"advertise" in --listen',
    );
  });
  held?.release();
  return !held;
}

export async function checkNetwork(
  checkup: Checkup,
  options: BrokerOptions,
  view: CatalogView | undefined,
): Promise<void> {
  const running: boolean[] = [];
  for (const listener of listenersOf(options)) running.push(await checkListener(checkup, listener, view));
  const part = checkup.part('network', 'Give --admin-host and --admin-port an address that this user may bind.');
  const { adminHost = options.host, adminPort } = options;
  await part.check('admin', async () => {
    const held = await HeldPort.take(adminHost, adminPort);
    const address = formatAddress(adminHost, held?.port ?? adminPort);
    held?.release();
    if (held) return `${address} is free.`;
    if (!running.includes(true)) fail(`Something has ${address}. Stop it, or choose another port with --admin-port.`);
    return `${address} is in use, as it is while the broker runs.`;
  });
  const warnings = listenerWarnings(options);
  if (warnings.length > 0) await part.check('protocols', () => warning(`${warnings.join('. ')}.`));
}
