import { mkdir, readFile, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** A memory cgroup inside this process's own, so that what it holds stays under that one's limits too. */
export async function createCgroup(limitBytes: number) {
  const own = await readFile('/proc/self/cgroup', 'utf8');
  const first = /^\d+:memory:(.*)$/m.exec(own)?.[1];
  const parent = first === undefined ? (/^0::(.*)$/m.exec(own)?.[1] ?? '') : join('memory', first);
  const folder = join('/sys/fs/cgroup', parent, `varve-test-${process.pid}`);
  const remove = () => rmdir(folder).catch(() => {});
  try {
    await mkdir(folder);
    const limit = join(folder, first === undefined ? 'memory.max' : 'memory.limit_in_bytes');
    await writeFile(limit, String(limitBytes), { flag: 'r+' });
  } catch {
    await remove();
    return undefined;
  }
  // A process that joins at its start is charged for all of its memory.
  const joining = `import fs from 'node:fs'; fs.writeFileSync('${folder}/cgroup.procs', String(process.pid))`;
  return { nodeArgs: ['--import', `data:text/javascript,${encodeURIComponent(joining)}`], remove };
}
