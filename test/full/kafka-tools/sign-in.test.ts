import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import { installPython } from '../../../tools/services/python.ts';
import { BY_PASSWORD } from '../../security/sasl-support.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { startIssuer } from '../../support/issuer.ts';
import { createTopic, readValues } from '../../support/records.ts';
import { saslOf, startSignInBroker } from '../../support/sign-in.ts';
import { run } from '../clients/support/run.ts';
import { callTool, TOOLS } from './tool-host.ts';

const MECHANISMS = [...BY_PASSWORD, 'OAUTHBEARER'];
const [USER, PASSWORD] = ['zoë=2C,x', 'pä=ß,Ⅸ'];
const COUNT = 200;
const PYTHON = join(import.meta.dirname, '../clients/python');

async function setUp(t: ExecutionContext, sessionLifetime?: string) {
  const [issuer, folder] = await Promise.all([startIssuer(t), temporaryFolder(t)]);
  const broker = await startSignInBroker(t, { ...issuer.options, sessionLifetime });
  await broker.security.users.setPassword(USER, PASSWORD, true);
  for (const topic of MECHANISMS) await createTopic(await broker.connectAs('admin'), topic);
  const token = await issuer.tokenFor(USER);
  const tokenUrl = pathToFileURL(join(folder, 'token'));
  await writeFile(tokenUrl, token);

  /** The flags that sign one of Kafka's tools in. */
  async function javaFlags(mechanism: string, password = PASSWORD) {
    const security = 'org.apache.kafka.common.security';
    const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
    const own =
      mechanism === 'OAUTHBEARER'
        ? [
            `sasl.jaas.config=${security}.oauthbearer.OAuthBearerLoginModule required extension_trace="1";`,
            `sasl.login.callback.handler.class=${security}.oauthbearer.OAuthBearerLoginCallbackHandler`,
            `sasl.oauthbearer.token.endpoint.url=${tokenUrl}`,
          ]
        : [`sasl.jaas.config=${security}.${module} required username="${USER}" password="${password}";`];
    const lines = ['security.protocol=SASL_PLAINTEXT', `sasl.mechanism=${mechanism}`, ...own].join('\n');
    // Java reads such a file as Latin-1.
    const escaped = lines.replace(/[^\n -~]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);
    await writeFile(join(folder, mechanism), escaped);
    return ['--bootstrap-server', broker.address, '--command-config', join(folder, mechanism)];
  }

  const valuesIn = async (topic: string) => readValues(await broker.connectAs('admin'), topic);
  return { broker, token, tokenUrl, javaFlags, valuesIn };
}

test.serial('the Java client signs in by each mechanism, and again while it produces', async (t) => {
  const { tokenUrl, javaFlags, valuesIn } = await setUp(t, '1s');
  await callTool(['ToolHost$SetProperty', 'org.apache.kafka.sasl.oauthbearer.allowed.urls', tokenUrl.href]);
  for (const mechanism of MECHANISMS) {
    const load = `--topic ${mechanism} --num-records ${COUNT} --record-size 10 --throughput 100 --print-metrics`;
    const printed = await callTool([
      `${TOOLS}.ProducerPerformance`,
      ...(await javaFlags(mechanism)),
      ...load.split(' '),
    ]);
    t.regex(printed, /successful-reauthentication-total:\S+ : [1-9]/, mechanism);
    t.regex(printed, /failed-reauthentication-total:\S+ : 0/, mechanism);
    t.is((await valuesIn(mechanism)).length, COUNT, mechanism);
  }
});

test.serial('librdkafka signs in by each mechanism, and again while it produces', async (t) => {
  const python = await installPython(join(PYTHON, 'requirements.txt'));
  const { broker, token, valuesIn } = await setUp(t, '1s');
  const all = MECHANISMS.map(async (mechanism) => {
    const secret = mechanism === 'OAUTHBEARER' ? token : PASSWORD;
    const args = [broker.address, mechanism, mechanism, USER, secret, `${COUNT}`];
    t.regex(await run([python, '-B', join(PYTHON, 'sign_in.py'), ...args]), /^[1-9]/, mechanism);
    t.deepEqual(
      await valuesIn(mechanism),
      Array.from({ length: COUNT }, (_, number) => `${number}`),
    );
  });
  await Promise.all(all);
});

test.serial('kcat, whose librdkafka may be older, signs in by password and is told of a wrong one', async (t) => {
  const { broker } = await setUp(t);
  const list = (mechanism: string, password: string) => {
    const settings = [`sasl.mechanism=${mechanism}`, `sasl.username=${USER}`, `sasl.password=${password}`];
    const flags = ['security.protocol=sasl_plaintext', ...settings].flatMap((each) => ['-X', each]);
    return run(['kcat', '-b', broker.address, '-L', '-m', password === PASSWORD ? '60' : '3', ...flags]);
  };
  for (const mechanism of BY_PASSWORD) t.regex(await list(mechanism, PASSWORD), /topic "PLAIN"/);
  await t.throwsAsync(list('SCRAM-SHA-512', 'wrong'), { message: /Invalid username or password/ });
});

test.serial('kafka-configs adds, describes and deletes SCRAM users', async (t) => {
  const { broker, javaFlags } = await setUp(t);
  const configs = async (line: string, password?: string) =>
    callTool([`${TOOLS}.ConfigCommand`, ...(await javaFlags('SCRAM-SHA-512', password)), ...line.split(' ')]);
  const bo = { ...saslOf('bo', 'pä=ß'), mechanism: 'SCRAM-SHA-256' } as const;
  await configs('--alter --user bo --add-config SCRAM-SHA-256=[iterations=8192,password=pä=ß]');
  await broker.connectAs(bo);
  t.regex(await configs('--describe --user bo'), /'bo' are SCRAM-SHA-256=iterations=8192/);
  t.regex(await configs('--describe --entity-type users'), /'admin' are SCRAM-SHA-256=\S+ SCRAM-SHA-512=/);
  await configs('--alter --user bo --delete-config SCRAM-SHA-256');
  await t.throwsAsync(broker.connectAs(bo), { message: /Invalid username or password/ });
  await t.throwsAsync(configs('--describe --user bo', 'wrong'), { message: /Invalid username or password/ });
});
