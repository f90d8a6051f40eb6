import test from 'ava';
import { startVarve } from '../../tools/services/varve.ts';
import { startCortxServer } from '../support/cortx-server.ts';
import { runMainJob } from './main-job.ts';

async function setUp(t) {
  const cortx = await startCortxServer();
  t.teardown(() => cortx.stop());
  return cortx;
}

test.serial('a group replays from offset zero out of a bucket that keeps to the rules of CORTX', async (t) => {
  const cortx = await setUp(t);
  await runMainJob(t, cortx, cortx.bucket);
  t.deepEqual(cortx.violations, []);
  t.true(cortx.requests.UploadPart > 1);
});

test.serial('a first start names what is wrong with its archive', async (t) => {
  const cortx = await setUp(t);
  const refusal = async ({ bucket = cortx.bucket, endpoint = cortx.endpoint, env = {} }) => {
    const args = ['--archive', `s3://${bucket}/x`, '--s3-endpoint', endpoint];
    return (await t.throwsAsync(startVarve({ args, env: { ...cortx.env, ...env } }))).message;
  };
  t.regex(await refusal({ env: { AWS_SECRET_ACCESS_KEY: 'wrong' } }), /AWS_SECRET_ACCESS_KEY/);
  t.regex(await refusal({ bucket: 'absent' }), /bucket.*absent/i);
  cortx.clockOffsetMs = 20 * 60_000;
  t.regex(await refusal({}), /clock/);
  cortx.down = true;
  t.regex(await refusal({}), /--s3-endpoint/);
});
