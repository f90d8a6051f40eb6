import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import test from 'ava';
import { temporaryFolder } from '../support/broker.ts';

const REGISTER = new URL('../support/register.js', import.meta.url).href;
const MAIN = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));

/** Node cannot make a terminal. This prints what the broker wrote to its own, and then how the broker ended. */
const ON_A_TERMINAL = `
import os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
seen = b''
while b'Ready' not in seen: seen += os.read(terminal, 4096)
os.close(terminal)
os.kill(pid, signal.SIGTERM)
print(seen.decode(), 'ended with', os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

test('on a terminal the log is plain lines, and the broker still stops cleanly once that has closed', async (t) => {
  const serve = ['serve', '--data-dir', await temporaryFolder(t), '--port', '0', '--admin-port', '0'];
  const command = [process.execPath, '--import', REGISTER, MAIN, ...serve];
  const { stdout } = await promisify(execFile)('python3', ['-c', ON_A_TERMINAL, ...command]);
  t.regex(stdout, /^\[[\d:.]+\] .*INFO.*Ready/m);
  t.regex(stdout, /ended with 0\n$/);
});
