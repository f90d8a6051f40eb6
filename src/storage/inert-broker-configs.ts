import type { ConfigTable } from './config-edits.ts';
import { int, long, type Domain } from './topic-config-types.ts';

const rows: [name: string, domain: Domain][] = [
  ['background.threads', int(1n)],
  ['follower.replication.throttled.rate', long(0n)],
  ['leader.replication.throttled.rate', long(0n)],
  ['log.cleaner.threads', int(0n)],
  ['num.io.threads', int(1n)],
  ['num.network.threads', int(1n)],
  ['num.recovery.threads.per.data.dir', int(1n)],
  ['num.replica.fetchers', int(1n)],
  ['replica.alter.log.dirs.io.max.bytes.per.second', long(0n)],
  ['sasl.kerberos.min.time.before.relogin', long()],
];

/**
 * Tuning for parts of Kafka that Varve lacks. It is stored and reported, so that scripts written for Kafka run.
 * Listeners, keys and connection limits do not belong here: whoever set one would rely on a protection that is absent.
 */
export const INERT_BROKER_CONFIGS: ConfigTable = new Map(
  rows.map(([name, domain]) => [name, { domain, defaultValue: null, brokerName: name }]),
);
