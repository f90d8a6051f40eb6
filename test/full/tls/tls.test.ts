import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { Metadata } from '../../../src/protocol/generated/messages.ts';
import { installStreams } from '../../../tools/services/kafka.ts';
import { startPostgres } from '../../../tools/services/postgres.ts';
import { startTlsBroker, SUBJECTS, watchedNetwork } from '../../security/tls/support.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { issue, testAuthority } from '../../support/certificates.ts';
import { createTopic, until } from '../../support/records.ts';
import { java, linesOf, run } from '../clients/support/run.ts';

async function overTls(...args: string[]) {
  return linesOf(await run(java(await installStreams(), join(import.meta.dirname, 'OverTls.java'), ...args)));
}

function kcat(broker: string, caFile: string, keystore?: string) {
  const own = keystore ? [`ssl.certificate.location=${keystore}`, `ssl.key.location=${keystore}`] : [];
  const settings = ['security.protocol=ssl', `ssl.ca.location=${caFile}`, ...own];
  return ['kcat', '-b', broker, '-t', 'silt', '-q', ...settings.flatMap((each) => ['-X', each])];
}

test.serial('Kafka spells subjects as Varve does', async (t) => {
  const file = join(await temporaryFolder(t), 'all.pem');
  const issuer = issue('authority', { isAuthority: true });
  await writeFile(file, SUBJECTS.map(([subject]) => issue(subject, { issuer }).cert).join(''));
  t.deepEqual(
    (await overTls('principals', file)).map((line) => Buffer.from(line, 'base64').toString()),
    SUBJECTS.map(([, spelling]) => `User:${spelling}`),
  );
});

test.serial('kcat and Java need only the authority where no certificate is asked for', async (t) => {
  const { address, caFile } = await startTlsBroker(t);
  const lines = Array.from({ length: 20_000 }, (_, at) => `${at}`.repeat(50)).join('\n') + '\n';
  await run([...kcat(address, caFile), '-P'], lines);
  t.true((await run([...kcat(address, caFile), '-C', '-e'])) === lines);
  t.deepEqual(await overTls('list', address, caFile), ['[silt]']);
});

test.serial(
  'Java commits across gateways that require certificates, and kcat reads it by another listener',
  async (t) => {
    const folder = await temporaryFolder(t);
    const { files, caFile, client } = await testAuthority(folder);
    const postgres = await startPostgres();
    t.teardown(() => postgres.stop());
    const options = {
      ...{
        catalog: await postgres.createDatabase(),
        archive: pathToFileURL(await temporaryFolder(t)).href,
        lease: '30s',
      },
      ...{
        protocol: 'ssl' as const,
        ...files,
        tlsClientCa: caFile,
        listen: 'outside=ssl://127.0.0.1:0?advertise=localhost',
      },
    };
    const { network, seen } = watchedNetwork();
    const gateway = await startTestBroker(t, options, { network });
    await seen.services.security.users.setAdministrator('CN=Lee\\, Al,O=Lake', true);
    await startTestBroker(t, options);
    const tls = client([{ O: 'Lake' }, { CN: 'Lee, Al' }]);
    const keystore = join(folder, 'al.pem');
    await writeFile(keystore, tls.key + tls.cert);
    const wire = await gateway.connect('x', { tls });
    await createTopic(wire, 'silt', 8);
    await until(async () => {
      const { topics } = await wire.call(Metadata, 12, { topics: [{ name: 'silt' }] });
      return new Set(topics[0].partitions.map(({ leaderId }) => leaderId).filter((id) => id > 0)).size === 2;
    });

    const committed = Array(8).fill('committed');
    t.deepEqual(await overTls('transact', gateway.address, caFile, keystore), committed);
    t.deepEqual(linesOf(await run([...kcat(gateway.listeners.outside, caFile, keystore), '-C', '-e'])), committed);
    t.deepEqual(await overTls('list', gateway.address, caFile), ['SslAuthenticationException']);
    await t.throwsAsync(run([...kcat(gateway.address, caFile), '-L', '-m', '1']), {
      message: /Failed to acquire metadata/,
    });
  },
);
