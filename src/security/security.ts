import type { Registry } from './registry.ts';

/** What the Kafka ports and the admin port share. */
export interface Security {
  registry: Registry;
}
