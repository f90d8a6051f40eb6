import test from 'ava';
import { createProgram } from '../../src/cli/program.ts';
import { tryDelete, trySend } from '../security/tenants/support.ts';
import { startTestBroker } from '../support/broker.ts';
import { createTopic } from '../support/records.ts';

async function start(t) {
  const broker = await startTestBroker(t);
  /** Runs a command in this process, and returns what it prints, with single spaces. */
  async function run(line: string) {
    const { write } = process.stdout;
    let output = '';
    process.stdout.write = (text, done) => ((output += text), done(), true);
    await createProgram()
      .parseAsync([...line.split(' '), '--admin', broker.adminUrl], { from: 'user' })
      .finally(() => (process.stdout.write = write));
    return output.replace(/ +/g, ' ');
  }
  return { run, wire: await broker.connect() };
}

test.serial('the commands take a tenant from its creation to its deletion', async (t) => {
  const { run, wire } = await start(t);
  await createTopic(wire, 'acme.logs.old', 2);
  await trySend(wire, 'acme.logs.old');
  t.regex(await run('tenants list'), /no tenants.*varve tenants create/);
  t.regex(await run('tenants create acme'), /varve namespaces create acme\./);
  t.regex(await run('tenants add-user acme alice CN=a,O=b'), /User:alice is in.*\nUser:CN=a,O=b is in/);
  const created = await run('namespaces create acme.logs --retention 7d --max-topics 5 --max-size 1.5GiB');
  t.regex(created, /acme\.logs 0 of 5 0 0 B of 1\.5 GiB 7d\n[^]*adopt acme\.logs --all --dry-run".\n acme\.logs\.old/);
  t.regex(
    await run('namespaces adopt acme.logs --all --dry-run'),
    /old 2 82 B forever -> 7d 1\n[^]*--shorten-retention/,
  );
  t.regex(await run('namespaces set acme.logs --retention forever --offload-age 90s'), /offload-age 90s/);
  t.regex(await run('namespaces adopt acme.logs acme.logs.old'), /Adopted 1 topic \(82 B\)\.\n/);
  await run('namespaces unset acme.logs max-size offload-age');
  t.deepEqual(JSON.parse(await run('namespaces list acme --json')), {
    name: 'acme.logs',
    settings: { retentionMs: -1, maxTopics: 5 },
    usage: { topicCount: 1, partitionCount: 2, sizeBytes: 82 },
  });
  t.regex(
    await run('tenants show acme'),
    /acme 2 1 1 2 82 B\n[^]*1 of 5 2 82 B forever\n\nUSER\nUser:CN=a,O=b\nUser:alice/,
  );
  await t.throwsAsync(run('namespaces delete acme.logs'), { message: /still has topics/ });
  await tryDelete(wire, 'acme.logs.old');
  await run('namespaces delete acme.logs');
  await t.throwsAsync(run('tenants delete acme'), { message: /varve tenants remove-user/ });
  await run('tenants remove-user acme alice User:CN=a,O=b');
  await run('tenants delete acme');
  t.is(await run('tenants list --json'), '');
});

test.serial('each mistake is told with its cure', async (t) => {
  const { run } = await start(t);
  for (const line of ['tenants create a', 'tenants create b', 'tenants add-user a u', 'namespaces create a.n'])
    await run(line);
  for (const [line, message] of Object.entries({
    'tenants create a_b': /cannot name a tenant\. Use up to 63/,
    'tenants create a.b': /cannot name a tenant/,
    [`tenants create ${'a'.repeat(64)}`]: /cannot name a tenant/,
    'tenants create a': /exists already/,
    'tenants show c': /no tenant "c".*varve tenants list/,
    'tenants delete c': /no tenant "c"/,
    'tenants add-user b u': /another tenant.*remove-user a/,
    'tenants add-user b *': /Name one user/,
    'tenants remove-user b u': /not in the tenant "b"/,
    'namespaces create logs': /Write TENANT\.NAMESPACE/,
    'namespaces create a.n_m': /cannot name a namespace/,
    'namespaces create c.n': /no tenant "c"/,
    'namespaces create a.n': /varve namespaces set/,
    'namespaces list c': /no tenant "c"/,
    'namespaces show a.m': /varve namespaces list/,
    'namespaces set a.m --max-topics 1': /no namespace "a\.m"/,
    'namespaces set a.n': /--retention, /,
    'namespaces set a.n --retention 7': /^--retention must be a duration of 1s or more.*or forever/,
    'namespaces set a.n --max-size lots': /^--max-size must be a size/,
    'namespaces unset a.n colour': /Name one of retention, /,
    'namespaces adopt a.n': /--all/,
  })) {
    await t.throwsAsync(run(line), { message }, line);
  }
});
