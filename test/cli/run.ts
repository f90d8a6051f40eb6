import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mock } from 'node:test';
import { fileURLToPath } from 'node:url';
import type { ExecutionContext } from 'ava';
import { CommanderError } from 'commander';

const REGISTER = new URL('../support/register.js', import.meta.url).href;
const MAIN = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
/** Node's arguments for running `varve`. */
export const FROM_SOURCE = ['--import', REGISTER, MAIN];

/** Starts `varve` from its source. Output is read as Latin-1, which keeps every byte. */
export function spawnVarve(t: ExecutionContext, args: string[], variables: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(VARVE|KAFKAJS)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ...variables };
  const child = spawn(process.execPath, [...FROM_SOURCE, ...args], { env });
  t.teardown(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('latin1').on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  return {
    child,
    output,
    finished: once(child, 'close').then(([code]) => ({ code: code as number | null, ...output })),
  };
}

export function varve(t: ExecutionContext, ...args: string[]) {
  return spawnVarve(t, args).finished;
}

/** Asserts exit code 1 and one line of explanation, and returns what was printed before. */
export async function fails(t: ExecutionContext, run: ReturnType<typeof varve>, message: RegExp): Promise<string> {
  const { code, stdout, stderr } = await run;
  t.regex(stderr, message);
  t.regex(stderr, /^varve: .*\n$/);
  t.is(code, 1);
  return stdout;
}

/** Runs a command in this process, which is quicker. Only for serial tests, since it takes over the output. */
export async function varveHere(args: string[], variables: Record<string, string> = {}) {
  const { createProgram } = await import('../../src/cli/program.ts');
  const output = { stdout: '', stderr: '' };
  const { env } = process;
  const writes = (['stdout', 'stderr'] as const).map((name) =>
    mock.method(process[name], 'write', (text: string, done?: () => void) => ((output[name] += text), done?.(), true)),
  );
  process.env = { ...Object.fromEntries(Object.entries(env).filter(([name]) => !/^VARVE_/.test(name))), ...variables };
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    return { code: 0, ...output };
  } catch (error) {
    if (error instanceof CommanderError) return { code: error.exitCode, ...output };
    return { code: 1, ...output, stderr: `${output.stderr}varve: ${error.message}\n` };
  } finally {
    process.env = env;
    for (const write of writes) write.mock.restore();
  }
}
