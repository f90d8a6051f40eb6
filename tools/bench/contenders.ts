import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { testAuthority } from '../../test/support/certificates.ts';
import { KAFKA_VERSION, startKafka } from '../services/kafka.ts';
import { freePort, type Service } from '../services/process.ts';
import { startVarve } from '../services/varve.ts';
import type { Endpoint } from './generator/wire.ts';
import type { Load } from './loads/load.ts';

export interface Running extends Service {
  address: string;
  /** A second listener, for a load that uses TLS. */
  tls?: Endpoint;
}

export interface Contender {
  name: string;
  label: string;
  /** The head of the column in which others are compared with it. */
  ratioHead?: string;
  /** Kafka, set to sync as Varve does. */
  flushesEachWrite?: boolean;
  /** Whether it is frozen during the others' rounds, in which it would catch up on its background work. */
  isFrozen?: boolean;
  /** Starts a broker on an empty temporary folder, which its `stop` removes. */
  start(setup: Pick<Load, 'usesTls' | 'varveArgs' | 'kafkaSettings'> & { profileDir?: string }): Promise<Running>;
}

async function prepareTls() {
  const folder = await mkdtemp(join(tmpdir(), 'tls-'));
  const { authority, broker, files } = await testAuthority(folder);
  const both = join(folder, 'broker.pem');
  await writeFile(both, broker.key + broker.cert);
  return { ...files, both, endpoint: { address: `127.0.0.1:${await freePort()}`, ca: authority.cert } };
}

const varve: Contender = {
  ...{ name: 'varve', label: 'Varve', isFrozen: true },
  async start({ usesTls, varveArgs = [], profileDir }) {
    const tls = usesTls ? await prepareTls() : undefined;
    const broker = await startVarve({
      args: tls
        ? [
            '--listen',
            `tls=ssl://${tls.endpoint.address}`,
            '--tls-cert',
            tls.tlsCert,
            '--tls-key',
            tls.tlsKey,
            ...varveArgs,
          ]
        : varveArgs,
      nodeArgs: profileDir ? ['--cpu-prof', `--cpu-prof-dir=${profileDir}`] : [],
    });
    // Node writes a profile only on a clean exit.
    return { ...broker, tls: tls?.endpoint, stop: () => broker.stop(profileDir ? 'SIGTERM' : 'SIGKILL') };
  },
};

function kafka(own: Record<string, number>): Contender['start'] {
  return async ({ usesTls, kafkaSettings }) => {
    const settings = { ...own, ...kafkaSettings };
    if (!usesTls) return startKafka(settings);
    const { both, endpoint } = await prepareTls();
    const keys = {
      'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT',
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': both,
    };
    return { ...(await startKafka({ ...settings, ...keys }, undefined, `SSL://${endpoint.address}`)), tls: endpoint };
  };
}

export const CONTENDERS: readonly Contender[] = [
  varve,
  { name: 'kafka', label: `Kafka ${KAFKA_VERSION}`, ratioHead: '× stock Kafka', start: kafka({}) },
  {
    ...{ name: 'kafka-fsync', label: `Kafka ${KAFKA_VERSION}, fsync`, ratioHead: '× Kafka with fsync' },
    ...{ flushesEachWrite: true, start: kafka({ 'log.flush.interval.messages': 1 }) },
  },
];
