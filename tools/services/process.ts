import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** Where test services are installed. Git ignores it. */
export const SERVICES_DIR = fileURLToPath(new URL('../../.services/', import.meta.url));

export interface Service {
  pid: number;
  /** The end of what it has printed. */
  output(): string;
  /** Signals it, and resolves with its exit code once it has gone. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Starts a program that ends with this process at the latest, and waits until `isReady` says so. */
export async function startService(
  command: string,
  args: string[],
  isReady: (output: string) => Promise<boolean> | boolean,
  { keptCharacters = 64 * 1024, ...options }: SpawnOptions & { keptCharacters?: number } = {},
): Promise<Service> {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  let output = '';
  let running = true;
  const keep = (text: unknown) => (output = (output + text).slice(-keptCharacters));
  child.stdout.on('data', keep);
  child.stderr.on('data', keep);
  child.on('error', keep);
  const closed = new Promise<number | null>((resolve) => child.on('close', resolve)).finally(() => {
    running = false;
    process.off('exit', kill);
  });

  const deadline = Date.now() + 120_000;
  while (!(await isReady(output))) {
    if (!running || Date.now() > deadline) {
      kill();
      throw new Error(`${command} did not start:\n${output}`);
    }
    await sleep(10);
  }
  return {
    pid: child.pid!,
    output: () => output,
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return closed;
    },
  };
}
