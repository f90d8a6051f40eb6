import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { availableParallelism, cpus, loadavg, release, totalmem } from 'node:os';
import { promisify } from 'node:util';

/** The first line that a program prints, if it runs. */
async function ask(command: string, ...args: string[]): Promise<string> {
  const answer = await promisify(execFile)(command, args, { cwd: import.meta.dirname }).catch(() => undefined);
  return answer?.stdout.split('\n')[0] || 'unknown';
}

export async function describeMachine(dir: string) {
  const { version } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
  return {
    CPU: `${availableParallelism()} × ${cpus()[0]?.model}`,
    Memory: `${Math.round(totalmem() / 2 ** 30)} GiB`,
    'File system': await ask('findmnt', '--noheadings', '--output', 'FSTYPE', '--target', dir),
    Linux: release(),
    'Load average before the run': loadavg()[0]!.toFixed(2),
    Node: process.versions.node,
    Java: await ask('java', '--version'),
    Varve: `${version}, commit ${await ask('git', 'describe', '--always', '--dirty')}`,
  };
}
