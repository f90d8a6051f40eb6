// Every query of the catalog. Each takes the database first, and runs in a transaction.
export * from './config-queries.ts';
export * from './log-queries.ts';
export * from './horizon-queries.ts';
export { logCheckpoint, logCheckpointIfDue } from './checkpoint-queries.ts';
export * from './follow-queries.ts';
export * from './garbage-queries.ts';
export * from './move-queries.ts';
export * from './manifest-queries.ts';
export { brokerState, updateBrokerState } from './meta.ts';
export * from './restore-queries.ts';
export * from './segment-queries.ts';
export * from './topic-queries.ts';
export * from './cleanup-queries.ts';
export * from './namespace-queries.ts';
export * from './tenant-queries.ts';
export * from './rewrite-queries.ts';
export * from './merge-queries.ts';
export * from './backlog-queries.ts';
export * from './inventory-queries.ts';
export * from './verify-queries.ts';
export * from './repair-queries.ts';
export * from './gateway-queries.ts';
export {
  beginSealUpload,
  commitGatewaySeal,
  drawSegmentId,
  flushFrame,
  holdersAmong,
  journalFrames,
} from './journal-queries.ts';
export * from './pulse-queries.ts';
export { aimPartition, aimSlots, clusterView, passSlots } from './slot-queries.ts';
