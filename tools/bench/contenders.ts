import { KAFKA_VERSION, startKafka } from '../services/kafka.ts';
import { startMinio } from '../services/minio.ts';
import type { Service } from '../services/process.ts';
import { startVarve } from '../services/varve.ts';
import { writtenBytes } from './proc.ts';

export interface Running extends Service {
  address: string;
  /** Present on a broker that archives to S3. */
  s3?: {
    /** Archives everything and drops the local copies. */
    evict(): Promise<void>;
    /** Grows by at least as much as the broker downloads. */
    trafficBytes(): number;
  };
}

export interface Contender {
  name: string;
  label: string;
  /** The one that ratios compare with. */
  isBaseline?: boolean;
  archivesToS3?: boolean;
  /** Kafka, set to sync as Varve does. */
  flushesEachWrite?: boolean;
  /** Starts a broker on an empty temporary folder, which its `stop` removes. */
  start(setup: { usesS3?: boolean; profileDir?: string }): Promise<Running>;
}

const BUCKET = 'bench';

async function evictAll(adminUrl: string): Promise<void> {
  const response = await fetch(`${adminUrl}/offload`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ evict: true }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`the offload failed with status ${response.status}: ${text}`);
}

const varve: Contender = {
  name: 'varve',
  label: 'Varve',
  archivesToS3: true,
  async start({ usesS3, profileDir }) {
    const minio = usesS3 ? await startMinio() : undefined;
    try {
      await minio?.createBucket(BUCKET);
      const broker = await startVarve({
        args: minio ? ['--archive', `s3://${BUCKET}/varve`, '--s3-endpoint', minio.endpoint] : [],
        env: minio?.env,
        nodeArgs: profileDir ? ['--cpu-prof', `--cpu-prof-dir=${profileDir}`] : [],
      });
      return {
        ...broker,
        s3: minio && { evict: () => evictAll(broker.adminUrl), trafficBytes: () => writtenBytes(minio.pid) },
        // Node writes a profile only on a clean exit.
        stop: () => broker.stop(profileDir ? 'SIGTERM' : 'SIGKILL').finally(() => minio?.stop()),
      };
    } catch (error) {
      await minio?.stop();
      throw error;
    }
  },
};

export const CONTENDERS: readonly Contender[] = [
  varve,
  { name: 'kafka', label: `Kafka ${KAFKA_VERSION}`, isBaseline: true, start: () => startKafka() },
  {
    name: 'kafka-fsync',
    label: `Kafka ${KAFKA_VERSION}, fsync`,
    flushesEachWrite: true,
    start: () => startKafka({ 'log.flush.interval.messages': 1 }),
  },
];
