// Runs an object's methods on another thread, so that their work stays off the loop that serves clients.
import { extname } from 'node:path';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { messageOf, systemCode, VarveError, type FailureKind } from './errors.ts';

export interface Closeable {
  close(): Promise<void>;
}

type Request = [id: number, method: string, args: unknown[]];
type Reply = [id: number, result: unknown, failure?: Failure];
type Method = (...args: unknown[]) => unknown;

interface Failure {
  message: string;
  kind?: FailureKind;
  code?: string;
  stack?: string;
}

function toFailure(error: unknown): Failure {
  const kind = error instanceof VarveError ? error.kind : undefined;
  return { message: messageOf(error), kind, code: systemCode(error), stack: (error as Error | undefined)?.stack };
}

function toError({ message, kind, code, stack }: Failure): Error {
  return Object.assign(kind ? new VarveError(kind, message) : new Error(message), { code, stack });
}

const isForProfiler = (flag: string): boolean => /^--cpu-prof(-dir=|$)/.test(flag);

class Thread {
  readonly #url: URL;
  readonly #args: unknown;
  readonly #pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  #worker: Worker | undefined;
  #failure: Error | undefined;
  #nextId = 0;

  constructor(url: URL, args: unknown) {
    this.#url = url;
    this.#args = args;
  }

  call(method: string, args: unknown[]): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      (this.#worker ??= this.#start()).postMessage([id, method, args] satisfies Request, args.filter(isArrayBuffer));
      this.#pending.set(id, { resolve, reject });
    });
  }

  async close(): Promise<void> {
    const closing = this.#worker && !this.#failure ? this.call('close', []) : undefined;
    this.#failure ??= new VarveError('unavailable', 'The broker is stopping.');
    try {
      await closing;
    } finally {
      await this.#worker?.terminate();
    }
  }

  #start(): Worker {
    const worker = new Worker(this.#url, {
      workerData: this.#args,
      // The flags of a program that embeds Varve may not suit a worker. Sources need theirs, to load TypeScript.
      execArgv: this.#url.pathname.endsWith('.ts') ? undefined : process.execArgv.filter(isForProfiler),
      // Below 2 GiB, V8 lets garbage double a heap before it collects, and not quadruple it.
      resourceLimits: { maxYoungGenerationSizeMb: 8, maxOldGenerationSizeMb: 2000 },
    });
    worker.on('message', ([id, result, failure]: Reply) => {
      const pending = this.#pending.get(id)!;
      this.#pending.delete(id);
      if (failure) pending.reject(toError(failure));
      else pending.resolve(result);
    });
    worker.on('error', (error) => (this.#failure ??= error));
    worker.on('exit', () => {
      this.#failure ??= new Error('A worker thread ended unasked.');
      for (const pending of this.#pending.values()) pending.reject(this.#failure);
    });
    return worker;
  }
}

/**
 * Stands in for the object that the module at `moduleUrl` serves. The thread starts at the first call and ends with
 * `close()`. The URL may end in `.ts` or `.js`: the build decides. An ArrayBuffer argument is moved, not
 * copied, and so is a result that is a view of it or a whole buffer.
 */
export function spawnService<Service extends Closeable>(moduleUrl: URL, args?: unknown): Service {
  const thread = new Thread(new URL(moduleUrl.href.replace(/\.[jt]s$/, extname(import.meta.url))), args);
  return new Proxy({} as Service, {
    get(_, method: string) {
      if (method === 'then') return undefined;
      return method === 'close' ? () => thread.close() : (...args: unknown[]) => thread.call(method, args);
    },
  });
}

function isArrayBuffer(value: unknown): value is ArrayBuffer {
  return value instanceof ArrayBuffer;
}

function movable(result: unknown, args: unknown[]): ArrayBuffer[] {
  if (!(result instanceof Uint8Array) || !isArrayBuffer(result.buffer)) return [];
  return result.byteLength === result.buffer.byteLength || args.includes(result.buffer) ? [result.buffer] : [];
}

/** The worker's half. If `create` fails, so does every call but `close`. */
export function serve<Args>(create: (args: Args) => Closeable | Promise<Closeable>): void {
  const port = parentPort!;
  const service = Promise.resolve(workerData as Args).then(create);
  service.catch(() => {});
  port.on('message', ([id, method, args]: Request) => {
    service
      .then(
        (target) => (target as unknown as Record<string, Method>)[method]!(...args),
        (error) => {
          if (method !== 'close') throw error;
        },
      )
      .then((result) => port.postMessage([id, result] satisfies Reply, movable(result, args)))
      .catch((error) => port.postMessage([id, undefined, toFailure(error)] satisfies Reply));
  });
}
