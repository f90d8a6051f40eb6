import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** A program and its first arguments. */
export type Command = readonly string[];

/** What a program prints for `input`. It throws if the program fails, or hangs. */
export async function run([program, ...args]: Command, input = '') {
  const running = promisify(execFile)(program, args, { timeout: 120_000, killSignal: 'SIGKILL', maxBuffer: 64 << 20 });
  // A program that ends without reading is judged by its exit code.
  running.child.stdin!.on('error', () => undefined).end(input);
  return (await running).stdout;
}

export function linesOf(text: string) {
  return text.split('\n').filter(Boolean);
}

/** A JVM that is tuned to start soon rather than to run fast. */
export function java(classPath: string, ...args: string[]): Command {
  const tuning = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData'];
  const settings = ['-Dfile.encoding=UTF-8', '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
  return ['java', ...tuning, ...settings, '-cp', classPath, ...args];
}
