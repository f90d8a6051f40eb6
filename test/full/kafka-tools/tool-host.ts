// One JVM for the test file that imports this, which runs Kafka's tools one after another.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import test from 'ava';
import { installKafka } from '../../../tools/services/kafka.ts';
import { java } from '../clients/support/run.ts';

export const TOOLS = 'org.apache.kafka.tools';
export const classPath = await installKafka();

const [program, ...args] = java(classPath, join(import.meta.dirname, 'ToolHost.java'));
const host = spawn(program, args);
const replies = createInterface(host.stdout)[Symbol.asyncIterator]();
let complaints = '';
host.stderr.on('data', (text) => (complaints += text));
test.after.always(() => void host.kill('SIGKILL'));

/** What a tool prints, with each run of blanks as one space. */
export async function callTool(words: string[]) {
  host.stdin.write(`${words.join('\t')}\n`);
  const lines = [];
  for (let line = await replies.next(); !line.done; line = await replies.next()) {
    if (line.value === '\x000') return lines.filter(Boolean).join('\n');
    if (line.value.startsWith('\0')) break;
    lines.push(line.value.replace(/\s+/g, ' ').trim());
  }
  throw new Error(`${words.join(' ')} failed:\n${lines.join('\n')}\n${complaints}`);
}
