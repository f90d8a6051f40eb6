import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import test from 'ava';
import { parse } from 'yaml';
import { metric } from '../../src/admin/metrics/metric.ts';
import { Sampler } from '../../src/admin/metrics/sampler.ts';
import { collect } from '../../src/admin/metrics/text.ts';
import { routes } from '../../src/admin/routes/index.ts';
import { Traffic } from '../../src/gateway/traffic.ts';
import { systemNetwork } from '../../src/wiring/network.ts';
import { AddPartitionsToTxn, InitProducerId, Produce } from '../../src/protocol/generated/messages.ts';
import { VarveError } from '../../src/system/errors.ts';
import { Histogram } from '../../src/system/histogram.ts';
import { deferred } from '../../src/system/signal.ts';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { startTestCluster } from '../support/cluster.ts';
import { filesIn, flipBit } from '../support/data-files.ts';
import { metricsOf } from '../support/metrics.ts';
import { batchOf, createTopic, fetchOnce, produce, readValues, until } from '../support/records.ts';
import { commitOffset } from '../support/refusals.ts';
import { gatedDisk, isJournalWrite } from '../support/watched-disk.ts';
import { watchedStore } from '../support/watched-store.ts';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** The statuses of /live and /ready, and the reason that the second gives. */
async function probes({ adminUrl }: { adminUrl: string }) {
  const [live, ready] = [await fetch(`${adminUrl}/live`), await fetch(`${adminUrl}/ready`)];
  await live.body.cancel();
  return [live.status, ready.status, (await ready.json()).reason].join(' ').trim();
}

/** A gateway closes its admin connections when a term ends. */
const comesTo = (broker: { adminUrl: string }, expected: string) =>
  until(async () => (await probes(broker).catch(() => '')) === expected);

test('metrics count what clients write, read and get wrong, in every tier', async (t) => {
  const broker = await startTestBroker(t, { archive: pathToFileURL(await temporaryFolder(t)).href });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  const batch = batchOf(['a', 'b', 'c']);
  for (let sent = 0; sent < 2; sent++) await produce(wire, 't', 0, batch);
  await produce(wire, 't', 7, batch);
  await commitOffset(wire, 1n);
  const transactionalId = 'open';
  const producer = await wire.call(InitProducerId, 4, { transactionalId, transactionTimeoutMs: 60_000 });
  await wire.call(AddPartitionsToTxn, 3, {
    ...{ v3AndBelowTransactionalId: transactionalId, v3AndBelowTopics: [{ name: 't', partitions: [0] }] },
    ...{ v3AndBelowProducerId: producer.producerId, v3AndBelowProducerEpoch: producer.producerEpoch },
  });
  const before = await metricsOf(broker);
  t.true(before.varve_tail_bytes > 0 && before.varve_journal_sync_seconds_count >= 2);
  await broker.offload({ evict: true });
  await readValues(wire, 't');

  const after = await metricsOf(broker);
  t.like(after, {
    ...{ varve_produced_records_total: 6, varve_produced_bytes_total: 2 * batch.length },
    ...{ varve_fetched_records_total: 6, varve_fetched_bytes_total: 2 * batch.length },
    'varve_requests_total{api="Produce"}': 3,
    'varve_request_seconds_bucket{api="Produce",le="+Inf"}': 3,
    'varve_request_errors_total{api="Produce",error="UNKNOWN_TOPIC_OR_PARTITION"}': 1,
    'varve_sealed_reads_total{tier="archive"}': 1,
    'varve_groups{state="Empty"}': 1,
    'varve_group_lag_max_records{members="none"}': 5,
    ...{ varve_transactions_open: 1, varve_seals_total: 1, varve_tail_bytes: 0, varve_metrics_missing: 0 },
  });
  t.is(Object.keys(after).filter((name) => name.startsWith('varve_request_errors_total')).length, 1);
  t.true(after['varve_archive_requests_total{call="get"}'] > 0);
});

test('after a restart, lag and damage show without any consumer of the group', async (t) => {
  const first = await startTestBroker(t);
  const wire = await first.connect();
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['first', 'second', 'third']));
  await first.offload();
  await commitOffset(wire, 1n);
  await first.stop();
  flipBit(filesIn(first.dataDir, 'segments')[0], 'second');
  const broker = await startTestBroker(t, { dataDir: first.dataDir });
  await until(async () => (await metricsOf(broker))['varve_group_lag_max_records{members="none"}'] === 2);
  await fetchOnce(await broker.connect(), 't', 0, 0);
  t.true((await metricsOf(broker))['varve_damage_found_total{by="read"}'] > 0);
});

test('a scrape goes without a source that fails, and says so', async (t) => {
  const metrics = await collect([() => Promise.reject(new Error('away')), () => [metric('connections', 3, '')]]);
  t.like(metrics, [{ name: 'varve_connections' }, { name: 'varve_metrics_missing', series: [[{}, 1]] }]);
});

test('the history gives rates and latencies between samples, and keeps only the newest', (t) => {
  const traffic = new Traffic();
  const appender = { producedBytes: 0, producedRecords: 0, journal: { syncTimes: new Histogram() } };
  const sampler = new Sampler(traffic, appender as never, 0);
  appender.producedBytes += 5000;
  for (let count = 0; count < 100; count++) traffic.countRequest(Produce.key, count < 98 ? 0.7 : 80, count < 4 ? 3 : 0);
  sampler.sample(2000);
  sampler.sample(4000);
  t.like(sampler.history.since().samples, [
    { bytesInPerSecond: 2500, requestsPerSecond: 50, errorsPerSecond: 2, produce: { p50Ms: 0.755, p99Ms: 75 } },
    { bytesInPerSecond: 0, requestsPerSecond: 0, produce: null, sync: null },
  ]);
  for (let count = 3; count < 1000; count++) sampler.sample(2000 * count);
  const { samples, capacity } = sampler.history.since();
  t.is(samples.length, capacity);
  t.deepEqual(sampler.history.since(samples.at(-1).timeMs).samples, []);
});

test('a broker is live but not ready while it starts and stops, and ready while its archive is away', async (t) => {
  const archive = { held: deferred(), isAway: false };
  const openStore = watchedStore(async (_method, run) => {
    await archive.held.promise;
    if (archive.isAway) throw new VarveError('unavailable', 'The archive is away.');
    return run();
  });
  const opened = deferred<{ adminUrl: string }>();
  async function openAdminPort(place) {
    const port = await systemNetwork.openAdminPort(place);
    opened.resolve({ adminUrl: port.urlOf() });
    return port;
  }
  const options = { archive: pathToFileURL(await temporaryFolder(t)).href };
  const starting = startTestBroker(t, options, { openStore, network: { ...systemNetwork, openAdminPort } });
  const early = await opened.promise;
  t.is(await probes(early), '200 503 starting');
  t.like(await fetch(`${early.adminUrl}/metrics`), { status: 503 });
  archive.held.resolve();
  const broker = await starting;

  archive.isAway = true;
  const wire = await broker.connect();
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['a']));
  await t.throwsAsync(broker.offload());
  t.is(await probes(broker), '200 200');
  const failures = Object.entries(await metricsOf(broker)).filter(
    ([name, count]) => /failures/.test(name) && count > 0,
  );
  t.regex(failures.join(), /archive_request_failures_total.*task="Offloading"/);

  Object.assign(archive, { held: deferred(), isAway: false });
  const stopping = broker.stop();
  await comesTo(broker, '200 503 stopping');
  archive.held.resolve();
  await stopping;
  await t.throwsAsync(probes(broker));
});

test('a broker whose journal has failed is neither live nor ready', async (t) => {
  const gate = gatedDisk(isJournalWrite);
  const broker = await startTestBroker(t, {}, { disk: gate.disk });
  const wire = await broker.connect();
  await createTopic(wire, 't');
  gate.open(new Error('EIO'));
  await produce(wire, 't', 0, batchOf(['a']));
  t.is(await probes(broker), '503 503 failed');
});

test('a gateway stays live while it is drained, cut off or fenced, and is then not ready', async (t) => {
  const { gateways, clock } = await startTestCluster(t, 2);
  const [, gateway] = gateways;
  await gateway.admin('/drain', {});
  t.is(await probes(gateway), '200 503 draining');
  t.like(await metricsOf(gateway), { 'varve_gateway_state{state="draining"}': 1, varve_gateway_slots: 0 });
  await gateway.admin('/drain', { undo: true });
  t.is(await probes(gateway), '200 200');
  await gateways[0].stop();

  gateway.link.isCut = true;
  await until(async () => (clock.advance(5000), (await probes(gateway)) === '200 503 cut-off'));
  t.like(await metricsOf(gateway), { varve_gateway_cut_off: 1 });
  await gateway.fence();
  // It hears of the fence, but none of its attempts to join gets an answer.
  gateway.link.isCut = false;
  const { open } = gateway.link;
  gateway.link.open = () => {
    throw new VarveError('unavailable', 'The catalog is away.');
  };
  await until(async () => (clock.advance(500), (await probes(gateway).catch(() => '')) === '200 503 joining'));
  gateway.link.open = open;
  await comesTo(gateway, '200 200');
  t.like(await metricsOf(gateway), { varve_gateway_rejoins_total: 1, varve_gateway_cut_off: 0 });
});

test('the alerts name only metrics that exist, and the manual names every metric and alert', async (t) => {
  const { gateways, folder } = await startTestCluster(t, 1);
  await gateways[0].offload();
  const follower = await startTestBroker(t, { archive: pathToFileURL(folder).href, readOnly: true });
  const scrapes = [gateways[0], follower].map(async ({ adminUrl }) => (await fetch(`${adminUrl}/metrics`)).text());
  const text = (await Promise.all(scrapes)).join('');
  const namesIn = (source: string, pattern: RegExp) => [...new Set(source.match(pattern))].sort();
  const { rules } = parse(read('deploy/alerts.yaml')).groups[0];
  const series = namesIn(text, /^\w+/gm);
  for (const { expr } of rules) for (const name of namesIn(expr, /varve_\w+/g)) t.true(series.includes(name), name);

  const page = read('docs/operations.md');
  const table = page.slice(page.indexOf('## Metrics'), page.indexOf('## Alerts')).replace(/^(?!\|).*/gm, '');
  t.deepEqual(namesIn(table, /(?<=`)[a-z]+[a-z_]*(?=[`{])/g), namesIn(text, /(?<=^# TYPE varve_)\w+/gm));
  t.deepEqual(namesIn(page, /Varve[A-Z]\w+/g), rules.map(({ alert }) => alert).sort());
});

test('the OpenAPI document is valid, has every route, and describes the replies that are sent', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['a']));
  await commitOffset(wire, 1n);
  await broker.offload();
  const document = await (await fetch(`${broker.adminUrl}/openapi.json`)).json();
  t.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });
  t.like(document.paths['/status/history'].get.parameters, [
    { name: 'after', schema: { type: ['integer', 'string'] } },
  ]);
  t.like(document.paths['/users'].post.requestBody.content['application/json'].schema, {
    required: ['name', 'password'],
  });

  const ajv = new Ajv2020({ strict: false });
  const checked = [];
  for (const { method, path, open } of routes) {
    const { parameters, responses } = document.paths[path.replace(/:(\w+)/g, '{$1}')][method.toLowerCase()];
    const inPath = parameters.filter((each) => each.in === 'path' && each.required).map(({ name }) => `:${name}`);
    t.deepEqual(inPath, path.match(/:\w+/g) ?? [], path);
    if (open) continue;
    t.truthy(responses[200].content, `${method} ${path} has no reply. Run: npm run build`);
    if (method !== 'GET') continue;
    const response = await fetch(broker.adminUrl + path.replace(':name', 't').replace(':id', 'g'));
    const body = await response.text();
    if (!response.ok) continue;
    const { schema } = responses[200].content[response.headers.get('content-type').split(';')[0]];
    for (const line of schema ? body.split('\n').filter(Boolean) : []) {
      t.true(ajv.validate(schema, JSON.parse(line)), `${path}: ${ajv.errorsText()}`);
      checked.push(path);
    }
  }
  t.true(['/status', '/topics/:name/segments', '/groups/:id'].every((path) => checked.includes(path)));
});
