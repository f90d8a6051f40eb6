// A whole broker against an S3 server that fails it in three ways.
import test from 'ava';
import { S3Store } from '../../src/offload/stores/s3/s3-store.ts';
import { loadSettings } from '../../src/offload/stores/s3/settings.ts';
import { deferred } from '../../src/system/signal.ts';
import { startTestBroker } from '../support/broker.ts';
import { refusal, type CortxServer } from '../support/cortx-server.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { metricsOf } from '../support/metrics.ts';
import { createTopic, readValues, until } from '../support/records.ts';
import { commitOffset, numberedProducer } from '../support/refusals.ts';
import { startCortx, useOnlyAwsVariables } from './stores/support.ts';

/** Each starts a fault, and returns what ends it. */
const faults: Record<string, (server: CortxServer) => () => void> = {
  down(server) {
    server.down = true;
    return () => (server.down = false);
  },
  slow(server) {
    const answered = deferred();
    server.onRequest = () => answered.promise;
    return () => answered.resolve();
  },
  throttling(server) {
    const slowDown = refusal(503, 'SlowDown');
    server.failNext('PutObject', slowDown, Infinity);
    return () => server.failNext('PutObject', slowDown, 0);
  },
};

for (const [name, startFault] of Object.entries(faults)) {
  test(`while the bucket is ${name}, writes, local reads and groups go on, and offload catches up`, async (t) => {
    const server = await startCortx(t);
    useOnlyAwsVariables(server.env);
    const { endpoint, bucket } = server;
    const store = new S3Store(await loadSettings({ endpoint, bucket, prefix: '' }));
    const clock = new FakeClock();
    const options = { archive: `s3://${bucket}`, s3Endpoint: endpoint, segmentSize: 30_000, localSize: 0 };
    // The journal is too small to hold what is written meanwhile.
    const broker = await startTestBroker(t, options, { clock, openStore: () => store, journalCapacityBytes: 1 << 17 });
    const wire = await broker.connect();
    await createTopic(wire, 't');
    const { send, stored } = numberedProducer(broker, wire, clock, 10_000);

    const endFault = startFault(server);
    t.teardown(endFault);
    for (let i = 0; i < 30; i++) t.is((await send()).baseOffset, i);
    t.deepEqual(await readValues(wire, 't'), stored);
    t.is(await commitOffset(wire, 30n), 0);
    const behind = () => broker.logs.some(({ msg }) => msg.startsWith('The archive is behind'));
    await until(() => (clock.advance(5000), behind()));
    const metrics = await metricsOf(broker);
    t.true(metrics.varve_backlog_bytes > 300_000 && metrics.varve_backlog_age_seconds > 90);
    if (name !== 'slow') await until(async () => (await metricsOf(broker)).varve_archive_failures_total > 0);

    endFault();
    await until(async () => (clock.advance(1000), (await metricsOf(broker)).varve_backlog_bytes === 0));
    await broker.offload({ evict: true });
    t.deepEqual(await readValues(wire, 't'), stored);
    t.deepEqual(server.violations, []);
  });
}
