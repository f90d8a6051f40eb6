import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export interface Mutant {
  file: string;
  from: string;
  to: string;
}

const here = (path: string) => new URL(path, import.meta.url);

/** These hooks come first, so that they see the source before it is compiled. */
function preload(mutant: Mutant): string {
  const code = `import { register } from 'node:module'; register('${here('mutant-hooks.js')}', ${JSON.stringify({ data: mutant })});`;
  return `--import=data:text/javascript,${encodeURIComponent(code)}`;
}

/** Runs seeds in a process of their own, which has Node's functions to itself. */
export function simulate(args: (string | number)[], mutant?: Mutant): Promise<{ isClean: boolean; output: string }> {
  const imports = [...(mutant ? [preload(mutant)] : []), `--import=${here('../support/register.js')}`];
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [...imports, fileURLToPath(here('main.ts')), ...args.map(String)],
      (error, stdout, stderr) => resolve({ isClean: !error, output: stdout + stderr }),
    );
  });
}
