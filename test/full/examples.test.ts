// To add an example, add a folder under examples/ with a run.sh that starts its own broker and exits 0.
import { cp, mkdir, readdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import test from 'ava';
import { newProject, NODES } from './manual/project.ts';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
/** What the examples need beside Varve and its own dependencies. */
const TOOLS = ['@duckdb/node-api'];

const entries = await readdir(join(ROOT, 'examples'), { withFileTypes: true });
const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);

for (const major of Object.keys(NODES)) {
  test.serial(`on Node ${major}, every example runs in a project that has installed Varve`, async (t) => {
    const { cwd, run } = await newProject(t, major);
    await cp(join(ROOT, 'examples'), join(cwd, 'examples'), { recursive: true });
    for (const tool of TOOLS) {
      await mkdir(join(cwd, 'node_modules', tool, '..'), { recursive: true });
      await symlink(join(ROOT, 'node_modules', tool), join(cwd, 'node_modules', tool));
    }
    t.true(folders.length > 0);
    for (const folder of folders) await t.notThrowsAsync(run(`examples/${folder}/run.sh`), `examples/${folder}`);
  });
}
