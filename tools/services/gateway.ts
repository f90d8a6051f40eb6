// One built gateway as a process of its own, which keeps its ports from one run to the next.
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { startService, type Service } from './process.ts';

const READY_MS = 120_000;
const POLL_MS = 100;

export interface GatewaySetup {
  /** The built CLI. */
  main: string;
  dataDir: string;
  port: number;
  adminPort: number;
  /** Where clients and peers are sent. */
  address: string;
  args: readonly string[];
  nodeArgs?: readonly string[];
  env: NodeJS.ProcessEnv;
}

export class Gateway {
  readonly address: string;
  readonly adminUrl: string;
  /** What each run that has ended printed last. */
  readonly pastOutputs: string[] = [];
  readonly #setup: GatewaySetup;
  #service: Service | undefined;

  constructor(setup: GatewaySetup) {
    this.#setup = setup;
    this.address = setup.address;
    this.adminUrl = `http://127.0.0.1:${setup.adminPort}`;
  }

  /** Of its process, while that runs. */
  get pid(): number | undefined {
    return this.#service?.pid;
  }

  output(): string {
    return this.#service?.output() ?? this.pastOutputs.at(-1) ?? '';
  }

  /** Resolves once it is ready. `more` are arguments for this run alone. */
  async start(more: readonly string[] = []): Promise<void> {
    const { main, dataDir, port, adminPort, address, args, nodeArgs = [], env } = this.#setup;
    const own = ['--data-dir', dataDir, '--port', `${port}`, '--admin-port', `${adminPort}`, '--advertise', address];
    const service = await startService(
      process.execPath,
      [...nodeArgs, main, 'serve', ...own, ...args, ...more],
      () => true,
      {
        env,
      },
    );
    this.#service = service;
    // This signal does nothing to a process that runs, so it only waits for the end.
    void service.stop('SIGCONT').then(() => {
      this.pastOutputs.push(service.output());
      this.#service = undefined;
    });
    for (const deadline = Date.now() + READY_MS; !(await this.isReady()); await sleep(POLL_MS)) {
      if (!this.#service || Date.now() > deadline) throw new Error(`A gateway did not start:\n${service.output()}`);
    }
  }

  isReady(): Promise<boolean> {
    return this.#call('/ready').then(
      () => true,
      () => false,
    );
  }

  /** For SIGSTOP and SIGCONT. */
  signal(signal: NodeJS.Signals): void {
    if (this.#service) process.kill(this.#service.pid, signal);
  }

  /** Resolves with its exit code. */
  async stop(signal?: NodeJS.Signals): Promise<number | null> {
    return (await this.#service?.stop(signal)) ?? null;
  }

  wipeDisk(): Promise<void> {
    return rm(this.#setup.dataDir, { recursive: true, force: true });
  }

  /** Calls its HTTP API, with POST if there is a body. */
  async admin<Reply>(path: string, body?: object): Promise<Reply> {
    const init = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    return JSON.parse(await this.#call(path, init)) as Reply;
  }

  async #call(path: string, init?: RequestInit): Promise<string> {
    const response = await fetch(this.adminUrl + path, { ...init, signal: AbortSignal.timeout(init ? 90_000 : 5000) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
    return text;
  }
}
