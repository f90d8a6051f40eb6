import type { Logger } from 'pino';
import type { ClusterOperations } from '../cluster/operations.ts';
import type { Archive } from '../offload/archive.ts';
import type { ExtentReport, PartitionEnd } from '../offload/extent-report.ts';
import type { VerifyEvent } from '../offload/verify/events.ts';
import type { Security } from '../security/security.ts';
import type { Topic, Topics } from '../storage/topics.ts';
import type { Inventory, KafkaParts } from './manage/parts.ts';
import type { History } from './metrics/history.ts';
import type { MetricSource } from './metrics/metric.ts';
import type { RecordReader } from './records/reader.ts';

export interface AdminServices {
  archive: Pick<Archive, 'offload'> & {
    /** Only a gateway needs `findFarEnds`. */
    extents(topic: Topic, findFarEnds: () => Promise<Map<number, PartitionEnd>>): AsyncGenerator<ExtentReport>;
  };
  cluster?: Pick<ClusterOperations, 'gateways' | 'drain'>;
  topics: Pick<Topics, 'byName'>;
  records: RecordReader;
  security: Security;
  kafka: KafkaParts;
  inventory: Inventory;
  verify?: (request: { deep?: boolean }) => AsyncIterable<VerifyEvent>;
  metrics: () => Promise<MetricSource[]>;
  history: History;
  isReadOnly?: boolean;
  logger: Logger;
}
