// `--broker` and the sign-in flags, for a command that is a Kafka client.
import { Connection, type ConnectionSettings } from '../../client/connection.ts';
import type { TopicClientSettings } from '../../client/topic-client.ts';
import { parseValue } from '../../options.ts';
import { declarations } from '../../options/declarations.ts';
import { address as hostAndPort, oneOf } from '../../options/values.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import { SaslHandshake } from '../../protocol/generated/messages.ts';
import { formatAddress, parseAddress } from '../../system/address.ts';
import { isFailure, messageOf, systemCode, VarveError } from '../../system/errors.ts';
import type { ClientFlags } from '../flags.ts';
import { allowCleartext, credentialsOf, explainTls } from './credentials.ts';

const PROBE_MS = 3000;
const mechanisms = oneOf(['scram-sha-512', 'scram-sha-256', 'plain']);

export function brokerOf({ broker }: ClientFlags): string {
  const { host, port = Number(declarations.port.default) } = parseValue(hostAndPort, broker, '--broker');
  return formatAddress(host, port);
}

export async function connectionSettings(flags: ClientFlags): Promise<TopicClientSettings> {
  const { secret, tls } = await credentialsOf(flags);
  if (!secret) return { tls };
  const sasl =
    'token' in secret
      ? ({ ...secret, mechanism: 'OAUTHBEARER' } as const)
      : { ...secret, mechanism: upperCase(parseValue(mechanisms, flags.mechanism || 'scram-sha-512', '--mechanism')) };
  // SCRAM does not send the password.
  if (tls || sasl.mechanism.startsWith('SCRAM')) return { tls, sasl };
  return { sasl, checkAddress: (address) => allowCleartext(parseAddress(address)?.host ?? address, flags) };
}

function upperCase<Text extends string>(text: Text): Uppercase<Text> {
  return text.toUpperCase() as Uppercase<Text>;
}

/** What the port is like over TLS or without it, or nothing if it does not answer so. No secret is sent. */
async function probe(address: string, tls: ConnectionSettings['tls']): Promise<{ wantsSasl: boolean } | undefined> {
  let connection: Connection | undefined;
  try {
    connection = await Connection.open(address, undefined, AbortSignal.timeout(PROBE_MS), { tls });
    const { errorCode } = await connection.call(SaslHandshake, 1, { mechanism: 'SCRAM-SHA-512' });
    return { wantsSasl: errorCode !== ErrorCode.ILLEGAL_SASL_STATE };
  } catch (error) {
    // Only TLS sends alerts, such as that it wants a certificate.
    return /_ALERT_/.test(systemCode(error) ?? '') ? { wantsSasl: false } : undefined;
  } finally {
    connection?.close();
  }
}

async function cureFor(address: string, { tls, sasl }: ConnectionSettings): Promise<string | undefined> {
  const [same, other] = await Promise.all([
    probe(address, tls),
    probe(address, tls ? undefined : { rejectUnauthorized: false }),
  ]);
  const signInToo =
    !sasl && (same ?? other)?.wantsSasl ? ' It wants a sign-in. Add --user NAME or --token-file FILE.' : '';
  if (same) return signInToo;
  if (!other) return tls?.cert && " It may not trust --client-cert. The broker's log says.";
  return (
    (tls ? ' It does not speak TLS. Leave out the TLS flags.' : ' It speaks TLS. Add --tls, or --tls-ca FILE.') +
    signInToo
  );
}

/** A Kafka port only hangs up on a client that forgot TLS or SASL, so this finds out which flag is missing. */
export async function explainFailure(error: unknown, address: string, settings: ConnectionSettings): Promise<unknown> {
  const cause = isFailure(error, 'unavailable') ? error.cause : undefined;
  if (cause === undefined || cause instanceof VarveError) return error;
  const ofTls = explainTls(cause, address);
  if (ofTls) return ofTls;
  if (!/ECONNRESET|EPIPE|closed|disconnected|frame/i.test(messageOf(cause))) return error;
  const cure = await cureFor(address, settings);
  return cure ? new VarveError('usage', `The broker at ${address} hung up.${cure}`, { cause }) : error;
}
