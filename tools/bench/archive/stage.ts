// One broker whose archive is a MinIO of its own.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { callAdmin } from '../../../src/cli/admin/client.ts';
import { messageOf } from '../../../src/system/errors.ts';
import { startMinio, type Minio } from '../../services/minio.ts';
import { startVarve, type Varve } from '../../services/varve.ts';
import { Producer } from '../generator/producer.ts';
import type { Shape } from '../generator/shape.ts';
import { SHAPES } from '../loads/produce.ts';
import { residentMib } from '../proc.ts';

export const ARCHIVE_URL = 's3://bench/varve';

export class Stage {
  readonly minio: Minio;
  readonly dataDir: string;
  #broker: Varve | undefined;

  constructor(minio: Minio, dataDir: string) {
    this.minio = minio;
    this.dataDir = dataDir;
  }

  get broker(): Varve {
    return this.#broker!;
  }

  get peakMib(): number {
    return residentMib(this.broker.pid).peak;
  }

  /** Starts the broker, or starts it again on another way to MinIO. */
  async serve(endpoint = this.minio.endpoint, more: string[] = []): Promise<void> {
    await this.#broker?.stop();
    const args = ['--archive', ARCHIVE_URL, '--s3-endpoint', endpoint, ...more];
    this.#broker = await startVarve({ dataDir: this.dataDir, args, env: this.minio.env });
  }

  /** Returns once all is archived. With `evict`, the broker then has no copy of it on disk or in memory. */
  async offload(evict: boolean): Promise<void> {
    let answers = 0;
    for await (const outcome of callAdmin({ admin: this.broker.adminUrl }, '/offload', { evict }))
      if (outcome) answers++;
    if (answers === 0) throw new Error('the broker did not finish an offload');
  }

  /** Writes a topic in bulk, and leaves it in the archive alone. */
  async archive(topic: string, partitions: number, sizeBytes: number): Promise<Producer> {
    const batchesPerRequest = Math.min(partitions, SHAPES.bulk.batchesPerRequest);
    const shape: Shape = { ...SHAPES.bulk, topic, partitions, batchesPerRequest, recordsPerBatch: 60 };
    const producer = await Producer.open(this.broker.address, shape);
    await producer.run({ seconds: Infinity, sizeBytes }).finally(() => producer.close());
    await this.offload(true);
    return producer;
  }
}

export async function withStage<T>(use: (stage: Stage) => Promise<T>): Promise<T> {
  const stage = new Stage(await startMinio(), await mkdtemp(join(tmpdir(), 'varve-data-')));
  const started = (): Varve | undefined => stage.broker;
  try {
    await stage.minio.createBucket(new URL(ARCHIVE_URL).host);
    return await use(stage);
  } catch (error) {
    const output = started()?.output().slice(-2000) ?? '';
    throw new Error(`${messageOf(error)}\nThe broker's last output:\n${output}`, { cause: error });
  } finally {
    await started()?.stop('SIGKILL');
    await Promise.all([stage.minio.stop(), rm(stage.dataDir, { recursive: true })]);
  }
}
