// Builds a Go program with the modules that its go.mod and go.sum pin. Needs the Go release that go.mod names.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { installOnce, nameFor, runInstaller } from './install.ts';

// Compiling the libraries takes far longer than running them, so optimising and debug information are off.
const FLAGS = ['-mod=readonly', '-buildvcs=false', '-gcflags=all=-N -l -dwarf=false', '-ldflags=-s -w'];

/** Returns the path of the program whose module is the flat folder `source`, building it when that has changed. */
export async function installGoProgram(source: string): Promise<string> {
  const files = (await readdir(source)).sort();
  const texts = await Promise.all(files.map((file) => readFile(join(source, file), 'utf8')));
  const home = await installOnce(nameFor('go', texts), (folder) =>
    runInstaller('go', ['build', ...FLAGS, '-o', join(folder, 'program'), '.'], {
      cwd: source,
      env: { ...process.env, CGO_ENABLED: '0' },
    }),
  );
  return join(home, 'program');
}
