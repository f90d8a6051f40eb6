// Runs the `varve` command against an example's own broker.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('cli/main.js', import.meta.resolve('varve')));

/** Yields the lines that the command prints, and throws if it fails. `line` is split at spaces. */
export async function* varveLines({ brokers, adminUrl }, line, input = '') {
  console.log(`$ varve ${line}`);
  const env = { VARVE_BROKER: brokers[0], VARVE_ADMIN: adminUrl };
  const child = spawn(process.execPath, [MAIN, ...line.split(' ')], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  // A command that fails may not read its input.
  child.stdin.on('error', () => {}).end(input);
  yield* createInterface(child.stdout);
  const [code] = await closed;
  if (code !== 0) throw new Error(`varve ${line} exited with ${code}`);
}

export async function varve(broker, line, input) {
  for await (const printed of varveLines(broker, line, input)) console.log(printed);
}
