// Every query of the catalog. Each takes the database first, and runs in a transaction.
export * from './config-queries.ts';
export * from './log-queries.ts';
export { archiveProgress, finishManifest, nextManifest, unknownManifests } from './manifest-queries.ts';
export { brokerState, reserveProducerIds, updateBrokerState } from './meta.ts';
export * from './segment-queries.ts';
export * from './topic-queries.ts';
export * from './rewrite-queries.ts';
