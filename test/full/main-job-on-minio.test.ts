import test from 'ava';
import { startMinio } from '../../tools/services/minio.ts';
import { runMainJob } from '../main-job/main-job.ts';

test('a group replays from offset zero out of MinIO', async (t) => {
  const minio = await startMinio();
  t.teardown(() => minio.stop());
  await minio.createBucket('history');
  await runMainJob(t, minio, 'history');
});
