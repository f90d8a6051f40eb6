// Each entry yields an option's flag, its variable, its key in a config file and its line in the docs.
import { claimText, keySetLocation } from './tokens.ts';
import { clientCerts, listen, protocol } from './listen-value.ts';
import { address, boolean, duration, host, integer, oneOf, path, size, text, url } from './values.ts';
import type { Value } from './values.ts';

export interface Declaration {
  value: Value<unknown, unknown>;
  /** The name of the flag's argument. A switch has none. */
  argument?: string;
  /** As a user would type it. */
  default?: string | boolean;
  help: string;
  /** Whether its flag may be given several times. */
  repeats?: boolean;
}

const port = integer(0, 65_535);
const file = path('file');

export const declarations = {
  dataDir: {
    value: path('folder'),
    argument: 'DIR',
    default: './varve-data',
    help: 'Folder for the journal, the catalog and local segments.',
  },
  host: {
    value: host,
    argument: 'HOST',
    default: '127.0.0.1',
    help: 'Interface for --port and --admin-port. One that is not loopback needs sign-in or --allow-anonymous.',
  },
  port: { value: port, argument: 'PORT', default: '9092', help: 'Port for Kafka clients; 0 picks a free one.' },
  adminPort: { value: port, argument: 'PORT', default: '9644', help: 'Port for the HTTP API; 0 picks a free one.' },
  adminHost: {
    value: host,
    argument: 'HOST',
    help: 'Interface for the HTTP API. Unset, it is --host, or 127.0.0.1 where passwords would travel without TLS.',
  },
  advertise: {
    value: address,
    argument: 'HOST[:PORT]',
    help: 'Address that clients are told to use, if not --host and --port. Required with a wildcard host.',
  },
  protocol: {
    value: protocol,
    argument: 'PROTOCOL',
    default: 'plaintext',
    help: 'How clients connect to --port: plaintext, ssl, sasl_plaintext or sasl_ssl.',
  },
  clientCerts: {
    value: clientCerts,
    argument: 'MODE',
    help: 'Client certificates on --port: required, optional or none. Unset, ssl with --tls-client-ca requires them.',
  },
  listen: {
    value: listen,
    argument: 'LISTENER',
    repeats: true,
    help: 'A further Kafka port: NAME=PROTOCOL://HOST:PORT?advertise=HOST:PORT&client-certs=MODE. Repeat it for more.',
  },
  tlsCert: { value: file, argument: 'FILE', help: "The broker's certificate and its chain, as PEM. It is reloaded." },
  tlsKey: { value: file, argument: 'FILE', help: 'The private key of --tls-cert, as PEM.' },
  tlsKeyPasswordFile: { value: file, argument: 'FILE', help: 'Holds the password of --tls-key, if that has one.' },
  tlsClientCa: { value: file, argument: 'FILE', help: 'The authorities whose certificates identify clients, as PEM.' },
  tlsPeerCa: {
    value: file,
    argument: 'FILE',
    help: "In a cluster, the authorities of the gateways' certificates. Unset, it is the issuer of --tls-cert.",
  },
  tlsPrincipal: {
    value: oneOf(['subject', 'cn']),
    argument: 'PART',
    default: 'subject',
    help: 'What names the user of a client certificate: its whole subject, or cn for the common name alone.',
  },
  allowAnonymous: {
    value: boolean,
    default: false,
    help: 'Go without sign-in beyond loopback, or on data that had it. Anyone who can connect may read, write and delete.',
  },
  sessionLifetime: {
    value: duration('1s'),
    argument: 'DURATION',
    help: 'Make SASL clients sign in again within this time. Unset, only the expiry of a token ends a session.',
  },
  oauthJwks: {
    value: keySetLocation,
    argument: 'URL',
    help: 'Accept bearer tokens that are signed by one of these keys: an https URL or a file.',
  },
  oauthIssuer: { value: claimText, argument: 'TEXT', help: 'The "iss" that a token must have.' },
  oauthAudience: { value: claimText, argument: 'TEXT', help: 'The "aud" that a token must have.' },
  oauthNameClaim: { value: claimText, argument: 'CLAIM', default: 'sub', help: 'The claim that names the user.' },
  archive: {
    value: url('s3://bucket/prefix or file:///path', ['s3', 'file']),
    argument: 'URL',
    help: 's3://bucket/prefix or file:///path. Unset, it stays as it was: at first a folder in the data directory.',
  },
  catalog: {
    value: text('a URL such as postgres://USER@HOST/DATABASE', (input) => /^postgres(ql)?:\/\//.test(input)),
    argument: 'URL',
    help: 'postgres://USER@HOST/DATABASE joins that cluster. Unset, the catalog is a file in the data directory.',
  },
  lease: {
    value: duration('500ms', '10m'),
    argument: 'DURATION',
    default: '3s',
    help: 'In a cluster, how long a gateway may be silent before another takes over. Give all the same.',
  },
  s3Endpoint: {
    value: url('a URL such as https://s3.example.com', ['http', 'https']),
    argument: 'URL',
    help: 'An S3 server other than AWS. Keys and region come from the usual AWS variables and profiles.',
  },
  moveArchive: {
    value: boolean,
    default: false,
    help: 'Move to the --archive that is given, by copying the old one in the background. Nothing is deleted there.',
  },
  moveFromProfile: {
    value: text('the name of an AWS profile', (name) => name !== ''),
    argument: 'NAME',
    help: 'The AWS profile for the old bucket in a move, if the new one has other keys.',
  },
  readOnly: {
    value: boolean,
    default: false,
    help: "Serve another broker's --archive to consumers and follow it, without ever writing to it.",
  },
  takeOver: {
    value: boolean,
    default: false,
    help: 'Start a copy of a data directory whose broker did not stop cleanly. If that still runs, this stops it.',
  },
  segmentSize: {
    value: size('4KiB', '80MiB'),
    argument: 'SIZE',
    default: '64MiB',
    help: 'Seal a segment at this size, from 4KiB to 80MiB.',
  },
  segmentAge: {
    value: duration('1ms', '24d'),
    argument: 'DURATION',
    default: '60s',
    help: 'Seal a segment when its oldest record has waited this long.',
  },
  localSize: {
    value: size(),
    argument: 'SIZE',
    default: '10GiB',
    help: 'Keep this much of the archived segments on disk.',
  },
  reclaimWithin: {
    value: duration('1s'),
    argument: 'DURATION',
    default: '1d',
    help: 'Rewrite a shared segment within this time of losing records to a deletion, expiry or compaction.',
  },
  deleteDelay: {
    value: duration(),
    argument: 'DURATION',
    default: '10m',
    help: 'How long an object that nothing needs any more stays in the archive.',
  },
  maxUnarchived: {
    value: size('4KiB'),
    argument: 'SIZE',
    help: 'Refuse producers, with an error that they retry, while this much is not archived. Unset, only the disk limits it.',
  },
  maxConnections: {
    value: integer(1),
    argument: 'COUNT',
    default: '16000',
    help: 'Kafka connections on all listeners together. The limit on open files can lower it.',
  },
  maxConnectionsPerAddress: {
    value: integer(1),
    argument: 'COUNT',
    help: 'Kafka connections from one IP address. Unset, three quarters of all.',
  },
  requestMemory: {
    value: size('16MiB'),
    argument: 'SIZE',
    default: '256MiB',
    help: 'Memory for all requests and replies under way. One request may have 40% of it, up to 100MiB.',
  },
  stateMemory: {
    value: size('64KiB'),
    argument: 'SIZE',
    default: '512MiB',
    help: 'Most memory for what clients leave behind: groups, offsets, transactional ids and producer ids.',
  },
  producerExpiry: {
    // Longer than a gateway remembers a producer's first sequence.
    value: duration('30m'),
    argument: 'DURATION',
    default: '1d',
    help: 'How long a partition remembers a silent producer, and so knows its retries. Lower it for many short-lived ones.',
  },
  maxPartitions: {
    value: integer(1),
    argument: 'COUNT',
    default: '2000000',
    help: 'Partitions of all topics together. No more are created beyond it.',
  },
  autoCreateTopics: { value: boolean, default: true, help: 'Create a topic when a client first asks for it.' },
  defaultPartitions: {
    value: integer(1, 10_000),
    argument: 'COUNT',
    default: '1',
    help: 'Partitions of a topic that is created without a count.',
  },
  initialRebalanceDelay: {
    value: duration('0', '24d'),
    argument: 'DURATION',
    default: '3s',
    help: 'How long a new consumer group waits for more members.',
  },
  logLevel: {
    value: oneOf(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']),
    argument: 'LEVEL',
    default: 'info',
    help: 'One of trace, debug, info, warn, error, fatal and silent.',
  },
} satisfies Record<string, Declaration>;

export type OptionKey = keyof typeof declarations;

export const declared = Object.entries(declarations) as [OptionKey, Declaration][];

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

export function variableOf(key: string): string {
  return `VARVE_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
