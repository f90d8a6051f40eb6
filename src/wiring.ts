// Wires the parts of a broker together. Each adds its own step to the teardown.
import { Sampler } from './admin/metrics/sampler.ts';
import { RecordReader } from './admin/records/reader.ts';
import { Groups } from './coordinator/groups.ts';
import { Peers } from './coordinator/peers/peers.ts';
import { PeerSessions } from './coordinator/peers/sessions.ts';
import { settleRestore } from './coordinator/restore/settle.ts';
import { Guards } from './coordinator/transactions/guards.ts';
import { MarkerDelivery } from './coordinator/transactions/marker-delivery.ts';
import { Transactions } from './coordinator/transactions/transactions.ts';
import { WriteChecks } from './coordinator/transactions/write-checks.ts';
import { guardedHandlers } from './gateway/access/table.ts';
import { ReplyBudget } from './gateway/fetch/reply-budget.ts';
import { FetchSessions } from './gateway/fetch/sessions.ts';
import { FirstSequences } from './gateway/first-sequences.ts';
import type { Services } from './gateway/handler.ts';
import { Traffic } from './gateway/traffic.ts';
import { systemNetwork } from './wiring/network.ts';
import { openStore } from './offload/stores/open-store.ts';
import { countedStore } from './offload/stores/wrap-store.ts';
import type { BrokerOptions } from './options.ts';
import { signInIsOn } from './options/listeners.ts';
import { CheckAhead } from './storage/check-ahead.ts';
import { GroupConfigs } from './storage/group-configs.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from './storage/internal-topics.ts';
import { ProducerIds } from './storage/producer-ids.ts';
import { InternalTopicLog } from './storage/state-log.ts';
import { formatAddress } from './system/address.ts';
import type { Broker, Ports } from './broker.ts';
import { adminSettings, adviseOnSignIn } from './wiring/admin.ts';
import { openFollower } from './wiring/follower.ts';
import { openLimits } from './wiring/limits.ts';
import { bindListeners } from './wiring/listeners.ts';
import type { Opened, OpenRole, RolePorts } from './wiring/role.ts';
import { openSecurity } from './wiring/security.ts';
import { recordSignIn } from './wiring/sign-in.ts';
import { openWriter } from './wiring/writer.ts';

export async function assemble(
  options: BrokerOptions,
  ports: Ports,
  opened: Opened,
  openRole: OpenRole = options.readOnly ? openFollower : openWriter,
): Promise<Broker> {
  const { catalog, teardown } = opened;
  const { logger, clock, health, network = systemNetwork } = ports;
  const listeners = await bindListeners(options, ports, teardown);
  const { advertised, openPeer } = listeners;
  const settings = adminSettings(options, ports);
  const adminPort = (ports.kept.adminPort ??= await network.openAdminPort?.({ ...settings, health, logger }));
  const rolePorts: RolePorts = {
    ...ports,
    producerExpiryMs: options.producerExpiry,
    openStore: (location) => countedStore((ports.openStore ?? openStore)(location), ports.tally),
  };
  const role = await openRole(options, rolePorts, { ...opened, advertised, openPeer });
  const { brokerConfigs, state = opened.state, groupConfigs = new GroupConfigs(catalog) } = role;
  const { topics, log } = role.storage;
  const security = await openSecurity(options, ports, opened, role);
  const handlers = guardedHandlers(role.handlers, security.access);
  const limits = openLimits(options, ports, opened, role);

  const initialRebalanceDelayMs = options.initialRebalanceDelay;
  const stateLog = new InternalTopicLog(OFFSETS_TOPIC, { topics, log });
  const groups = new Groups({
    stateLog,
    topics,
    groupConfigs,
    clock,
    logger,
    initialRebalanceDelayMs,
    allowance: limits.groupMemory,
  });
  await groups.start();
  const producerIds = new ProducerIds(catalog);
  const { placement } = log;
  const peers = new Peers({ placement, openPeer, clock, logger });
  teardown.add(() => Promise.resolve(peers.stop()));
  const guards = new Guards();
  const markers = new MarkerDelivery({ catalog, topics, log, groups, guards, peers, clock });
  const transactions = new Transactions({
    stateLog: new InternalTopicLog(TRANSACTIONS_TOPIC, { topics, log }),
    allowance: limits.transactionMemory,
    writeMarkers: (transaction, shard) => markers.deliver(transaction, shard),
    ...{ topics, producerIds, clock, logger },
  });
  await settleRestore({ catalog, topics, log, groups, guards, peers, transactions, clock, logger }, state);
  await transactions.start();
  await role.start();

  const checkAhead = new CheckAhead(logger, ports.startCheckThread);
  teardown.add(() => checkAhead.stop());

  const services: Services = {
    node: { ...log.placement.self, clusterId: state.clusterId },
    settings: { ...options, initialRebalanceDelayMs },
    ...{ checkAhead, producerIds, transactions, guards },
    writeChecks: new WriteChecks({ transactions, topics, placement, peers, guards, clock }),
    peerSessions: new PeerSessions(placement),
    fetchSessions: new FetchSessions(),
    firstSequences: new FirstSequences(log.placement, clock),
    replyBudget: new ReplyBudget(),
    traffic: new Traffic(),
    ...limits,
    ...{ brokerConfigs, groupConfigs, security },
    ...{ topics, log, groups, handlers, clock, logger },
  };
  listeners.serve(services);
  teardown.add(async () => {
    log.appender.refuseWrites();
    groups.stop();
    peers.stop();
    await transactions.stop();
    await listeners.stop();
  });
  const sampler = new Sampler(services.traffic, log.appender);
  const records = new RecordReader({ log, openPeer, clock });
  teardown.add(() => records.stop());
  if (adminPort) {
    const cancel = sampler.start();
    teardown.add(() => Promise.resolve(cancel()));
  }
  const measured = { ...ports, options, role, services, limits, sampler, catalog };
  const admin = await network.startAdmin({
    ...settings,
    adminPort: adminPort!,
    ...role.admin,
    kafka: { services, unguarded: role.handlers, openPeer, startedAtMs: clock.now() },
    metrics: async () => (await import('./wiring/metrics.ts')).metricSources(measured),
    history: sampler.history,
    topics,
    records,
    security,
    logger,
  });
  teardown.add(() => admin.stop());
  await recordSignIn(options, security.users, logger);
  if (signInIsOn(options)) await adviseOnSignIn(options, security, logger);
  if (role.leave) teardown.add(role.leave);
  health.follow(role.hindrance);

  const address = formatAddress(advertised.host, advertised.port);
  return {
    address,
    listeners: listeners.addresses,
    adminUrl: admin.url,
    failed: role.failed,
    setPassword: (...user) => security.users.setPassword(...user),
    rewritten: () => role.idle(),
    stop: () => teardown.run(),
  };
}
