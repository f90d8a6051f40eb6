// Lays Varve out as `npm install` would, in seconds: the addons that the checkout has built are linked, not built again.
import { chmod, mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInstaller } from './install.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));

async function link(target: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await symlink(target, path);
}

/**
 * Makes an empty folder a project that has the packed build of Varve, which sees its production dependencies and no
 * others. `packages` are folders that stand in for some of those, or come on top.
 */
export async function stagePackage(project: string, packages: Record<string, string> = {}): Promise<{ main: string }> {
  const modules = join(project, 'node_modules');
  const home = join(modules, 'varve');
  await mkdir(home, { recursive: true });
  // The build has run, and another would rewrite files that other tests are using.
  await runInstaller('npm', ['pack', '--ignore-scripts', '--pack-destination', project], { cwd: ROOT });
  const tarball = join(
    project,
    (await readdir(project)).find((name) => name.endsWith('.tgz'))!,
  );
  await runInstaller('tar', ['-xzf', tarball, '--strip-components', '1', '-C', home]);
  await rm(tarball);

  const { dependencies, bin } = JSON.parse(await readFile(join(home, 'package.json'), 'utf8'));
  for (const name of Object.keys({ ...dependencies, ...packages })) {
    await link(packages[name] ?? join(ROOT, 'node_modules', name), join(modules, name));
  }
  const main = join(home, bin.varve);
  await chmod(main, 0o755);
  await link(main, join(modules, '.bin/varve'));
  await writeFile(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  return { main };
}
