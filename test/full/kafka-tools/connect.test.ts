import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { installConnect } from '../../../tools/services/kafka.ts';
import { freePort } from '../../../tools/services/process.ts';
import { eventually } from '../../../src/compat/eventually.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { observe, samples } from '../clients/support/observer.ts';
import { java, linesOf } from '../clients/support/run.ts';
import { evict, serve } from '../clients/support/varve.ts';
import { background } from './background.ts';

const COUNT = 200;

// The replication factors keep their default of 3, as in a file written for a cluster.
const workerProperties = (broker: string, restUrl: string) => `
bootstrap.servers=${broker}
listeners=${restUrl}
group.id=workers
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
exactly.once.source.support=enabled
consumer.isolation.level=read_committed
offset.flush.interval.ms=500
plugin.discovery=service_load
scheduled.rebalance.max.delay.ms=0
`;

test('distributed Connect carries a file through Varve, and resumes after a restart', async (t) => {
  const classPath = await installConnect();
  const folder = await temporaryFolder(t);
  const [source, sink, properties] = ['source.txt', 'sink.txt', 'worker.properties'].map((name) => join(folder, name));
  const varve = await serve(t);
  const observer = await observe(t, varve);
  await observer.create('lines');
  const restUrl = `http://127.0.0.1:${await freePort()}`;
  await writeFile(properties, workerProperties(varve.address, restUrl));
  const startWorker = () =>
    background(t, java(classPath, 'org.apache.kafka.connect.cli.ConnectDistributed', properties));

  async function addConnector(name: string, config: object) {
    const init = { method: 'PUT', headers: { 'content-type': 'application/json' }, body: JSON.stringify(config) };
    await eventually(`the ${name} to be accepted`, async () => {
      const reply = await fetch(`${restUrl}/connectors/${name}/config`, init);
      const text = await reply.text();
      if (!reply.ok) throw new Error(text);
      return true;
    });
  }

  const lines: string[] = [];
  async function carryMore() {
    // ASCII only: the file source counts characters, and resumes by skipping as many bytes.
    const more = samples(COUNT, lines.length).map(({ key }) => key);
    lines.push(...more);
    await appendFile(source, `${more.join('\n')}\n`);
    const arrived = async () => linesOf(await readFile(sink, 'utf8'));
    await eventually('the lines to reach the sink', async () => {
      const seen = new Set(await arrived());
      return lines.every((line) => seen.has(line));
    });
    t.deepEqual((await arrived()).sort(), lines.toSorted());
  }

  const worker = await startWorker();
  await writeFile(source, '');
  await addConnector('source', { 'connector.class': 'FileStreamSource', file: source, topic: 'lines' });
  await addConnector('sink', { 'connector.class': 'FileStreamSink', file: sink, topics: 'lines' });
  await carryMore();
  await eventually('the sink to commit', () => observer.hasConsumed('connect-sink', 'lines'));
  await worker.stop();

  await evict(t, varve, 'connect-configs');
  await startWorker();
  await carryMore();
  t.is((await observer.group('workers'))?.protocolType, 'connect');
  t.is((await observer.configs('connect-offsets'))['cleanup.policy'], 'compact');
});
