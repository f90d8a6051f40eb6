// Installs Python packages in a virtual environment. Needs Python 3 with its venv module.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { installOnce, nameFor, runInstaller } from './install.ts';

/** Returns the path of a Python that has the packages of a requirements file, downloading them the first time. */
export async function installPython(requirementsFile: string): Promise<string> {
  const home = await installOnce(nameFor('python', [await readFile(requirementsFile, 'utf8')]), async (folder) => {
    await runInstaller('python3', ['-m', 'venv', folder]);
    const pip = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--no-compile'];
    await runInstaller(join(folder, 'bin', 'python'), [...pip, '--requirement', requirementsFile]);
  });
  return join(home, 'bin', 'python');
}
