import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test, { type ExecutionContext } from 'ava';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { createTopic, readValues, until } from '../../support/records.ts';
import { FROM_SOURCE, spawnVarve } from '../run.ts';

async function start(t: ExecutionContext) {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 't', 1);
  const values = () => readValues(wire, 't');
  return {
    values,
    written: (count: number) => until(async () => (await values()).length === count),
    produce: (path: string) => spawnVarve(t, ['produce', 't', path, '--broker', broker.address]),
  };
}

async function namedPipe(t: ExecutionContext) {
  const path = join(await temporaryFolder(t), 'pipe');
  execFileSync('mkfifo', [path]);
  return path;
}

test.serial('a named pipe is read to its end, and its last line needs no newline', async (t) => {
  const [{ produce, values, written }, path] = [await start(t), await namedPipe(t)];
  const { finished } = produce(path);
  const pipe = await open(path, 'w');
  await pipe.write('one\ntw');
  await written(1);
  await pipe.write('o');
  await pipe.close();
  t.like(await finished, { code: 0 });
  t.deepEqual(await values(), ['one', 'two']);
});

test.serial('a named pipe that stays open does not hold up the exit after a bad line', async (t) => {
  const [{ produce, written }, path] = [await start(t), await namedPipe(t)];
  const { finished } = produce(path);
  const pipe = await open(path, 'w');
  t.teardown(() => pipe.close());
  await pipe.write('one\n');
  await written(1);
  await pipe.write('a\rb\n');
  const { code, stderr } = await finished;
  t.regex(stderr, /Line 2 has a carriage return/);
  t.is(code, 1);
});

test.serial('half a line is not written when Ctrl-C ends the whole pipeline', async (t) => {
  const { produce, values, written } = await start(t);
  const { child, finished } = produce('/dev/stdin');
  child.stdin.write('whole\nhal');
  await written(1);
  // Held, so that it meets the end of its input and the signal together.
  child.kill('SIGSTOP');
  await once(child.stdin.destroy(), 'close');
  child.kill('SIGINT');
  child.kill('SIGCONT');
  t.regex((await finished).stderr, /Everything before line 2 was written/);
  t.deepEqual(await values(), ['whole']);
});

test.serial('a folder as standard input is refused, and does not pass for an empty file', async (t) => {
  const folder = await open(await temporaryFolder(t));
  t.teardown(() => folder.close());
  const { address } = await startTestBroker(t);
  const args = [...FROM_SOURCE, 'produce', 't', '--broker', address];
  const child = spawn(process.execPath, args, { stdio: [folder.fd, 'ignore', 'pipe'] });
  t.regex(await text(child.stderr!), /Standard input is a folder/);
});
