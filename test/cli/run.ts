import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { ExecutionContext } from 'ava';

const REGISTER = new URL('../support/register.js', import.meta.url).href;
const MAIN = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));

/** Starts `varve` from its source. Output is read as Latin-1, which keeps every byte. */
export function spawnVarve(t: ExecutionContext, args: string[], variables: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(VARVE|KAFKAJS)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ...variables };
  const child = spawn(process.execPath, ['--import', REGISTER, MAIN, ...args], { env });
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
