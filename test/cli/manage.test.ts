import { PassThrough } from 'node:stream';
import test, { type ExecutionContext } from 'ava';
import { confirm } from '../../src/cli/confirm.ts';
import { resolveOptions } from '../../src/options.ts';
import { signInFlagsOf } from '../../src/options/sign-in-flags.ts';
import { CreateTopics } from '../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../support/broker.ts';
import { commitOffsets, joinClassic } from '../support/groups.ts';
import { batchOf, createTopic, produce, until } from '../support/records.ts';
import { fails, spawnVarve, varveHere } from './run.ts';

async function setUp(t: ExecutionContext) {
  const broker = await startTestBroker(t);
  const run = (line: string, ...more: string[]) => varveHere([...line.split(' '), ...more, '--admin', broker.adminUrl]);
  const out = async (line: string, ...more: string[]) => {
    const { code, stdout, stderr } = await run(line, ...more);
    t.is(code, 0, stderr);
    return stdout;
  };
  const json = async (line: string) =>
    (await out(`${line} --json`))
      .trim()
      .split('\n')
      .map((each) => JSON.parse(each));
  return { broker, run, out, json, wire: await broker.connect('app\x1b[2J') };
}

test.serial('topics are created, configured, grown, described and deleted', async (t) => {
  const { broker, run, out, json, wire } = await setUp(t);
  t.like(await run('topics list'), {
    stdout: '',
    stderr: 'There are no topics. Add one with "varve topics create TOPIC".\n',
  });
  t.regex(
    await out('topics create a b -p 2 -c retention.ms=36500d -c max.message.bytes=2MiB'),
    /topic b, with 2 partitions/,
  );
  await fails(t, run('topics create a'), /already exists/);
  t.regex(await out('topics create a --if-not-exists'), /exists already/);
  t.like(await run('topics create a c'), { code: 1, stdout: 'Created the topic c, with 1 partition.\n' });
  await fails(t, run('topics create d -c retention.ms=soon'), /retention.ms must be a duration/);
  await fails(t, run('topics set a nonsense'), /NAME=VALUE/);
  await fails(t, run('topics set a no.such=1'), /no\.such/);
  await out('topics set a retention.bytes=forever');
  await fails(t, run('topics unset a retenton.ms'), /no topic config/);
  await out('topics unset a max.message.bytes');
  t.regex(await out('topics add-partitions a 1'), /now has 3 partitions/);
  await fails(t, run('topics add-partitions a 2 --total'), /can only grow/);

  await produce(wire, 'a', 0, batchOf(['1']));
  await broker.offload({ evict: true });
  await produce(wire, 'a', 0, batchOf(['2']));
  const described = await out('topics describe a');
  t.regex(described, /retention.bytes +-1 \(forever\) +topic\nretention.ms +3153600000000 \(36500d\) +topic\n/);
  t.notRegex(described, /max.message.bytes/);
  t.regex(described, / 0 +1 +0 +2 +\d+ B +0 B +\d+ B +a{12}m{12}\n/);
  t.like((await json('topics describe a'))[0], {
    name: 'a',
    partitions: [{ endOffset: 2 }, { endOffset: 0 }, { partition: 2 }],
  });
  t.regex(await out('topics list'), /^TOPIC +PARTITIONS +SIZE\na +3 +\d{3} B\nb +2 +0 B\nc +1 +0 B\n$/);

  await fails(t, run('topics delete a'), /Add --yes/);
  await out('topics delete a b --yes');
  await fails(t, run('topics describe a'), /no topic "a".*varve topics list/);
});

test.serial('long lists come whole through their pages, and end quietly when the pipe closes', async (t) => {
  const { broker, run, json, wire } = await setUp(t);
  const topics = Array.from({ length: 1100 }, (_, at) => ({ name: `t${at}`, numPartitions: 1, replicationFactor: 1 }));
  await wire.call(CreateTopics, 4, { topics });
  await createTopic(wire, 'wide', 1001);
  t.is((await json('topics list --no-sizes')).length, 1101);
  t.is((await json('topics describe wide'))[0].partitions.length, 1001);
  t.like(await run('topics list 99 --prefix t1 --limit 1 --no-sizes'), {
    stdout: 'TOPIC  PARTITIONS\nt1099           1\n',
    stderr: 'There are more. Raise --limit, or leave it out.\n',
  });
  const { child, finished } = spawnVarve(t, ['topics', 'list', '--admin', broker.adminUrl]);
  child.stdout.destroy();
  t.like(await finished, { code: 0, stderr: '' });
});

test.serial("groups are listed, described, rewound and deleted, and clients' names stay text", async (t) => {
  const { run, out, json, wire } = await setUp(t);
  const id = 'odd/\x1b]0;\n';
  await createTopic(wire, 't');
  for (const time of ['2026-01-01', '2026-02-01']) await produce(wire, 't', 0, batchOf(['v'], {}, Date.parse(time)));
  await commitOffsets(wire, id, 't', 2);
  const member = await joinClassic(wire, id, 't', [0]);
  t.regex(await out('groups list'), /^GROUP .*\nodd\/\\u001b\]0;\\u000a +classic +Stable +1 +1 +0\n$/);
  const described = await out('groups describe', id);
  t.regex(described, /\nt +0 +2 +2 +0 +app\\u001b/);
  t.false(described.includes('\x1b'));
  await fails(t, run('groups rewind --to earliest', id), /has 1 member/);
  t.regex(
    await out('groups rewind --to earliest --dry-run', id),
    /2 records to read there. To go on, stop its 1 member/,
  );
  await member.leave();
  t.regex(await out('groups rewind --to 2026-01-15 --topic t --partition 0', id), /\nt +0 +2 +1 +1\n\nMoved odd/);
  t.like(await json('groups list'), [{ id, lag: 1 }]);
  t.regex(await out('groups rewind --to', '1s ago', id), /\nt +0 +1 +\d/);
  await fails(t, run('groups rewind --to whenever', id), /--to must be/);
  await fails(t, run('groups delete', id), /Add --yes/);
  await out('groups delete --yes', id);
  t.is((await run('groups list --json')).stdout, '');
  t.regex(await out('groups rewind typo --to earliest --topic t'), /\nMoved the new group typo /);
});

test.serial('status and offload speak to people and to scripts', async (t) => {
  const { out, json, wire } = await setUp(t);
  await createTopic(wire, 't');
  await produce(wire, 't', 0, batchOf(['v']));
  let status = '';
  await until(async () => !(status = await out('status')).includes('did not answer'));
  t.regex(status, /1 topic, 1 partition, 0 groups\n[^]*waits for the archive[^]*\nNo problems.\n$/);
  t.like(await json('offload'), [{ archivedSegments: 1 }]);
  t.like(await json('status'), [{ archive: { health: 'ok', segmentCount: 1 } }]);
});

test('on a terminal, only a yes lets a deletion go on', async (t) => {
  const answer = (text: string) => {
    const [input, output] = [0, 1].map(() => Object.assign(new PassThrough(), { isTTY: true }));
    input.end(text);
    return confirm({}, 'delete a', input, output).then(() => String(output.read()));
  };
  t.is(await answer('Y\n'), 'This will delete a. Go on? [y/N] ');
  for (const text of ['', '\n', 'no\n', 'yeah\n'])
    await t.throwsAsync(answer(text), { message: 'Nothing was deleted.' });
});

test('the sign-in flags that are recorded spell the listeners, and leave out a URL that may hold a key', (t) => {
  const options = resolveOptions({
    ...{
      protocol: 'sasl_ssl',
      tlsCert: '/my certs/a.pem',
      tlsKey: '/a.key',
      listen: 'in=sasl_plaintext://[::1]:1?advertise=b',
    },
    ...{ oauthJwks: 'https://id.example/keys?key=secret', oauthIssuer: 'id', oauthAudience: 'varve' },
  });
  t.is(
    signInFlagsOf(options),
    "--protocol sasl_ssl --tls-cert '/my certs/a.pem' --tls-key /a.key --oauth-jwks URL --oauth-issuer id " +
      "--oauth-audience varve --listen 'in=sasl_plaintext://[::1]:1?advertise=b'",
  );
});
