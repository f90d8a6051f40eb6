// Installs Apache Kafka from Maven Central and runs one node of it on loopback. Needs Java 17 and Maven.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Connection } from '../../src/client/connection.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { randomUuid } from '../../src/protocol/uuid.ts';
import { freePort, SERVICES_DIR, startService, type Service } from './process.ts';

export const KAFKA_VERSION = '4.4.0';

const run = promisify(execFile);

/** Returns the class path of a Kafka release and its tools, downloading them the first time. */
export async function installKafka(version = KAFKA_VERSION): Promise<string> {
  const home = join(SERVICES_DIR, `kafka-${version}`);
  if (!existsSync(home)) {
    await mkdir(SERVICES_DIR, { recursive: true });
    const staging = await mkdtemp(`${home}-`);
    const dependencies = [
      ['org.apache.kafka', 'kafka_2.13', version],
      ['org.apache.kafka', 'kafka-tools', version],
      ['org.slf4j', 'slf4j-simple', '1.7.36'],
    ].map(
      ([g, a, v]) =>
        `<dependency><groupId>${g}</groupId><artifactId>${a}</artifactId><version>${v}</version></dependency>`,
    );
    await writeFile(
      join(staging, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion><groupId>varve</groupId><artifactId>kafka</artifactId>
       <version>0</version><dependencies>${dependencies.join('')}</dependencies></project>`,
    );
    await run('mvn', ['-q', '-B', 'dependency:copy-dependencies', '-DoutputDirectory=libs'], { cwd: staging });
    // Another test file may have finished the same download first.
    await rename(staging, home).catch(() => rm(staging, { recursive: true }));
  }
  return join(home, 'libs', '*');
}

async function isServing(address: string): Promise<boolean> {
  const connection = await Connection.open(address).catch(() => undefined);
  const reply = await connection?.call(Metadata, 1, { topics: [] }).catch(() => undefined);
  connection?.close();
  return reply?.brokers.length === 1;
}

export interface Kafka extends Service {
  address: string;
}

/** Stock Kafka, but for what one node needs and for `settings`. Stopping it removes its data. */
export async function startKafka(settings: Record<string, string | number> = {}, version?: string): Promise<Kafka> {
  const java = ['-cp', await installKafka(version), '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
  const folder = await mkdtemp(join(tmpdir(), 'varve-kafka-'));
  const address = `127.0.0.1:${await freePort()}`;
  const controller = `127.0.0.1:${await freePort()}`;
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `PLAINTEXT://${address},CONTROLLER://${controller}`,
    'advertised.listeners': `PLAINTEXT://${address}`,
    'log.dirs': join(folder, 'data'),
    'offsets.topic.replication.factor': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    ...settings,
  };
  const file = join(folder, 'server.properties');
  await writeFile(
    file,
    Object.entries(properties).map(([key, value]) => `${key}=${value}\n`),
  );
  await run('java', [...java, 'kafka.tools.StorageTool', 'format', '-t', randomUuid(), '-c', file]);

  // The heap and collector settings of Kafka's start script.
  const tuning = [
    '-Xms1G',
    '-Xmx1G',
    '-XX:+UseG1GC',
    '-XX:MaxGCPauseMillis=20',
    '-XX:InitiatingHeapOccupancyPercent=35',
  ];
  const service = await startService('java', [...java, ...tuning, 'kafka.Kafka', file], () => isServing(address));
  return {
    ...service,
    address,
    stop: () => service.stop('SIGKILL').finally(() => rm(folder, { recursive: true })),
  };
}
