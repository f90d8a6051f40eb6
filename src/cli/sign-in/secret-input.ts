// Secrets come from a terminal, a pipe or a file. An argument would show in `ps` and in the shell's history.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Writable, type Readable } from 'node:stream';
import { systemCode, VarveError } from '../../system/errors.ts';
import { refuse } from '../refuse.ts';

const MAX_BYTES = 64 * 1024;

function decode(bytes: Buffer, source: string): string {
  try {
    // The decoder drops a byte order mark.
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return refuse(`${source} is not text. Save it as UTF-8.`);
  }
}

/** One line, without its line ends. Spaces count. `source` names the input in messages. */
export async function readSecret(input: Readable, source: string): Promise<string> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    if ((sizeBytes += chunk.length) > MAX_BYTES) refuse(`${source} is longer than 64 KiB. Give only the secret.`);
    chunks.push(chunk);
  }
  const [secret, ...rest] = decode(Buffer.concat(chunks), source).split(/[\r\n]/);
  if (rest.some((line) => line.trim() !== '')) refuse(`${source} has more than one line. Give only the secret.`);
  if (secret!.includes('\0')) refuse(`${source} is not text. Save it as UTF-8.`);
  return secret || refuse(`${source} is empty.`);
}

/** Messages leave out the path, which may be the secret itself, given by mistake. */
export function readSecretFile(path: string, flag: string): Promise<string> {
  return readSecret(createReadStream(path), `The file of ${flag}`).catch((error: unknown) => {
    if (error instanceof VarveError) throw error;
    return refuse(`Cannot read the file of ${flag} (${systemCode(error)}). Give the path of a file.`);
  });
}

/** Asks each question on the terminal, which shows nothing of the answers. */
export async function askHidden(...questions: string[]): Promise<string[]> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  const lines = terminal[Symbol.asyncIterator]();
  const answers: string[] = [];
  try {
    for (const question of questions) {
      process.stderr.write(question);
      const line = await lines.next();
      process.stderr.write('\n');
      answers.push((!line.done && line.value) || refuse('No password was given, so nothing was done.'));
    }
    return answers;
  } finally {
    terminal.close();
  }
}
