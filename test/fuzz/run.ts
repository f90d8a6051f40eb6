import { getHeapStatistics } from 'node:v8';
import { KafkaError } from '../../src/protocol/errors.ts';
import { MalformedError } from '../../src/protocol/reader.ts';
import { VarveError } from '../../src/system/errors.ts';
import { Dice } from '../simulation/world/dice.ts';

/** No input has more than a few hundred KiB. One may still inflate to the 64 MiB that a batch is allowed. */
const MAX_GROWTH_BYTES = 256 * 1024 * 1024;
/** CPU time, which a loaded machine does not stretch. */
const MAX_CPU_MS = 5000;

function memoryBytes() {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

export const isExplained = (error: unknown) =>
  [KafkaError, MalformedError, VarveError].some((kind) => error instanceof kind);

/** One seed's inputs to one target: what became of them, and what went wrong. */
export class Run {
  readonly dice: Dice;
  readonly counts: Record<string, number> = {};
  /** One example of each, by where it was thrown. */
  readonly findings = new Map<string, string>();

  constructor(seed: number) {
    this.dice = new Dice(seed);
  }

  count(name: string): void {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  find(error: Pick<Error, 'message' | 'stack'>, input?: Buffer | string): void {
    const place = /\(?(\S*\/(?:src|test)\/\S*:\d+)/.exec(error.stack ?? '')?.[1] ?? error.message;
    const shown = Buffer.isBuffer(input) ? input.toString('hex') : input;
    const trace = (error.stack ?? error.message)
      .split('\n')
      .map((line) => line.slice(0, 300))
      .slice(0, 12)
      .join('\n');
    if (!this.findings.has(place)) this.findings.set(place, `${trace}\nInput: ${shown?.slice(0, 600) ?? 'none'}`);
  }

  /** `work` may refuse its input with a clear error, or by returning false. Any other failure is a finding. */
  async attempt(input: Buffer | string, work: () => unknown): Promise<void> {
    const [bytesBefore, cpuBefore] = [memoryBytes(), process.cpuUsage()];
    this.count('inputs');
    try {
      if ((await work()) !== false) this.count('accepted');
    } catch (error) {
      if (!isExplained(error)) this.find(error, input);
    }
    if (memoryBytes() - bytesBefore > MAX_GROWTH_BYTES) this.find({ message: 'A large allocation' }, input);
    if (process.cpuUsage(cpuBefore).user > MAX_CPU_MS * 1000) this.find({ message: 'A slow input' }, input);
  }
}

/** For what must hold of accepted input: here even a clear error is a finding. */
export async function insist<Result>(check: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await check();
  } catch (error) {
    throw Object.assign(new Error(error.message), { stack: error.stack });
  }
}

/** Without a message, `assert.ok` parses its caller's source, which can take minutes for compiled TypeScript. */
export function ensure(holds: boolean, message = 'A check fails'): void {
  if (holds) return;
  const error = new Error(message);
  Error.captureStackTrace(error, ensure);
  throw error;
}
