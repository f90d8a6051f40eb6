// The listeners of a gateway, as its row holds them.
import { formatAddress } from '../system/address.ts';
import { VarveError } from '../system/errors.ts';
import type { GatewayRow } from './cluster-rows.ts';

/** One listener, with the address that its clients are told. */
export interface Endpoint {
  name: string;
  protocol: string;
  host: string;
  port: number;
  /** By SASL or by client certificates. */
  hasSignIn: boolean;
}

/** The address is that of the main listener. */
export interface GatewayAddress {
  host: string;
  port: number;
  /** Without them, it has the main one only, in plaintext. */
  listeners?: Endpoint[] | undefined;
}

export function addressOf({ host, port, listeners }: GatewayRow): GatewayAddress {
  return { host, port, listeners: listeners === null ? undefined : (JSON.parse(listeners) as Endpoint[]) };
}

export function endpointsOf({ host, port, listeners }: GatewayAddress): Endpoint[] {
  return listeners ?? [{ name: 'main', protocol: 'plaintext', host, port, hasSignIn: false }];
}

/** Why a gateway may not join while that one runs. One without sign-in would serve everyone's topics to anyone. */
export function clashWith(row: GatewayRow, joiner: GatewayAddress): VarveError | undefined {
  if (row.state === 'fenced') return undefined;
  const [theirs, ours] = [endpointsOf(addressOf(row)), endpointsOf(joiner)];
  const refusal = (difference: string): VarveError =>
    new VarveError(
      'usage',
      `Gateway ${row.nodeId} at ${formatAddress(row.host, row.port)} has ${difference}. ` +
        'Give all gateways the same. To change it, stop them all first.',
    );
  const isOn = theirs.some(({ hasSignIn }) => hasSignIn);
  if (isOn !== ours.some(({ hasSignIn }) => hasSignIn)) {
    return refusal(isOn ? 'sign-in on, and this one has it off' : 'sign-in off, and this one has it on');
  }
  const other = theirs.find(({ name, protocol }) => ours.some((own) => own.name === name && own.protocol !== protocol));
  return other && refusal(`${other.protocol} on its listener "${other.name}", and this one has another protocol`);
}
