import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { startMinio } from '../../../tools/services/minio.ts';
import { startService, type Service } from '../../../tools/services/process.ts';
import { newProject, NODES } from './project.ts';

const read = (path: string) => readFile(new URL(`../../../${path}`, import.meta.url), 'utf8');

function blocksOf(page: string, language: string): string[] {
  return [...page.matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\`$`, 'gm'))].map(([, block]) => block);
}

const [readme, testing, ci] = await Promise.all(['README.md', 'docs/testing.md', '.ci/run'].map(read));
// There npx only finds the command, which is on PATH here, and could otherwise turn to a registry.
const commands = blocksOf(readme, 'sh')
  .flatMap((block) => block.trim().split('\n'))
  .map((line) => line.replace(/ +#.*/, '').replaceAll('npx varve', 'varve'));
const isForCheckout = (command: string) => command.startsWith('npm ');

test("CI itself runs the README's npm commands", (t) => {
  t.deepEqual(
    commands.filter((command) => isForCheckout(command) && !ci.split('\n').includes(command)),
    [],
  );
});

for (const major of Object.keys(NODES)) {
  test.serial(
    `on Node ${major}, the README's commands replay from a folder, and then from a restored bucket`,
    async (t) => {
      const { cwd, env, run } = await newProject(t, major);
      const minio = await startMinio();
      t.teardown(async () => void (await minio.stop()));
      await minio.createBucket('lake');
      Object.assign(env, minio.env);
      let broker: Service | undefined;
      t.teardown(async () => void (await broker?.stop('SIGKILL')));
      const stopBroker = async () => broker && t.is(await broker.stop(), 0, broker.output());
      const printed: Record<string, string> = {};

      for (const line of commands.filter((command) => !isForCheckout(command))) {
        const command = line.replace('https://s3.example.com', minio.endpoint);
        t.notRegex(command, /example\.com/);
        const [first, name] = /^export|varve (\w+)/.exec(command);
        // Where the README has its reader stop the broker.
        if (first === 'export' || name === 'restore') await stopBroker();
        if (first === 'export') {
          Object.assign(
            env,
            Object.fromEntries(
              command
                .split(' ')
                .slice(1)
                .map((pair) => pair.split('=')),
            ),
          );
        } else if (name === 'serve') {
          broker = await startService('bash', ['-c', `exec ${command}`], (log) => log.includes('Ready.'), { cwd, env });
        } else {
          const { stdout, stderr } = await run(command);
          t.notRegex(stderr, /Warning/, command);
          printed[name] = stdout;
        }
      }
      t.regex(printed.segments, /^0 +0-2 .* archive /m);
      t.is(printed.replay, 'silt\nclay\nsand\n');
      t.regex(printed.doctor, /^archive\.multipart +ok /m);
      t.is((await run('varve replay orders')).stdout, printed.replay);
      await stopBroker();

      const programs = [readme, testing].flatMap((page) => blocksOf(page, 'js'));
      t.is(programs.length, 2);
      for (const program of programs) {
        await writeFile(join(cwd, 'program.js'), program);
        await run('node program.js');
      }
    },
  );
}
