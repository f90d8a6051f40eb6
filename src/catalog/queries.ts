// Every query of the catalog. Each takes the database first, and runs in a transaction.
export * from './queries/config.ts';
export * from './queries/log.ts';
export * from './queries/horizon.ts';
export { logCheckpoint, logCheckpointIfDue } from './queries/checkpoint.ts';
export * from './queries/follow.ts';
export * from './queries/garbage.ts';
export * from './queries/move.ts';
export * from './queries/manifest.ts';
export { brokerState, updateBrokerState } from './meta.ts';
export * from './queries/restore.ts';
export * from './queries/segment.ts';
export * from './queries/topic.ts';
export * from './queries/cleanup.ts';
export * from './queries/namespace.ts';
export * from './queries/tenant.ts';
export * from './queries/rewrite.ts';
export * from './queries/merge.ts';
export * from './queries/backlog.ts';
export * from './queries/inventory.ts';
export * from './queries/verify.ts';
export * from './queries/repair.ts';
export * from './queries/gateway.ts';
export {
  beginSealUpload,
  commitGatewaySeal,
  drawSegmentId,
  flushFrame,
  holdersAmong,
  journalFrames,
} from './queries/journal.ts';
export * from './queries/pulse.ts';
export { aimPartition, aimSlots, clusterView, passSlots } from './queries/slot.ts';
