// Installs Apache Kafka from Maven Central and runs one node of it on loopback. Needs Java 17 and Maven.
import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Connection } from '../../src/client/connection.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { randomUuid } from '../../src/protocol/uuid.ts';
import { installOnce, runInstaller } from './install.ts';
import { freePort, startService, type Service } from './process.ts';

export const KAFKA_VERSION = '4.4.0';
/** The file connectors and MirrorMaker 2 are not to be had from Maven for KAFKA_VERSION. */
const CONNECT_VERSION = '4.3.1';

const run = promisify(execFile);

/** Returns the class path of some of Kafka's artifacts and all that they need. */
async function installJars(name: string, version: string, artifacts: string[]): Promise<string> {
  const dependencies = [
    ...artifacts.map((artifact) => ['org.apache.kafka', artifact, version]),
    ['org.slf4j', 'slf4j-simple', '1.7.36'],
  ].map(
    ([g, a, v]) =>
      `<dependency><groupId>${g}</groupId><artifactId>${a}</artifactId><version>${v}</version></dependency>`,
  );
  const home = await installOnce(`${name}-${version}`, async (folder) => {
    await writeFile(
      join(folder, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion><groupId>varve</groupId><artifactId>kafka</artifactId>
       <version>0</version><dependencies>${dependencies.join('')}</dependencies></project>`,
    );
    await runInstaller('mvn', ['-q', '-B', 'dependency:copy-dependencies', '-DoutputDirectory=libs'], {
      cwd: folder,
      env: { ...process.env, MAVEN_OPTS: `-XX:TieredStopAtLevel=1 ${process.env.MAVEN_OPTS ?? ''}` },
    });
  });
  return join(home, 'libs', '*');
}

/** Returns the class path of a Kafka release and its tools, downloading them the first time. */
export function installKafka(version = KAFKA_VERSION): Promise<string> {
  return installJars('kafka', version, ['kafka_2.13', 'kafka-tools']);
}

/** The same for the Java client and Streams. */
export function installStreams(): Promise<string> {
  return installJars('streams', KAFKA_VERSION, ['kafka-streams']);
}

/** The same for Connect, with its file connectors and MirrorMaker 2. */
export function installConnect(): Promise<string> {
  return installJars('connect', CONNECT_VERSION, ['connect-runtime', 'connect-file', 'connect-mirror']);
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
export async function startKafka(
  settings: Record<string, string | number> = {},
  version?: string,
  secondListener?: string,
): Promise<Kafka> {
  const java = ['-cp', await installKafka(version), '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
  const folder = await mkdtemp(join(tmpdir(), 'varve-kafka-'));
  const address = `127.0.0.1:${await freePort()}`;
  const controller = `127.0.0.1:${await freePort()}`;
  const listeners = [`PLAINTEXT://${address}`, ...(secondListener ? [secondListener] : [])].join();
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `${listeners},CONTROLLER://${controller}`,
    'advertised.listeners': listeners,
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
