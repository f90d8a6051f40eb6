import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import { Connection } from '../../../../src/client/connection.ts';
import { freePort, startService } from '../../../../tools/services/process.ts';
import { VARVE_MAIN } from '../../../../tools/services/varve.ts';
import { eventually } from '../../../../src/compat/eventually.ts';
import { GroupClient } from '../../../gateway/groups/support.ts';
import { temporaryFolder } from '../../../support/broker.ts';
import { batchOf, createTopic, produce, readValues } from '../../../support/records.ts';
import { linesOf, run } from '../support/run.ts';
import { serve } from '../support/varve.ts';
import { survivors } from './survivors.ts';

const values = (word: string, count: number) => Array.from({ length: count }, (_, index) => `${word}-${index}`);
const SILT = { name: 'silt', topicId: undefined };

async function openSite(t: ExecutionContext) {
  const folder = await temporaryFolder(t);
  const archive = ['--archive', pathToFileURL(await temporaryFolder(t)).href];
  return {
    async start(name: string, port?: number) {
      const varve = await serve(t, { dataDir: join(folder, name), port, args: [...archive, '--segment-age', '1h'] });
      const wire = await Connection.open(varve.address);
      t.teardown(() => wire.close());
      return { ...varve, wire, write: (all: string[]) => produce(wire, 'silt', 0, batchOf(all)) };
    },
    restore: (name: string) =>
      run([process.execPath, VARVE_MAIN, 'restore', '--take-over', '--data-dir', join(folder, name), ...archive]),
  };
}

for (const [library, { install, names }] of Object.entries(survivors)) {
  for (const regrown of [10, 2]) {
    const log = regrown > 5 ? 'has grown past its position' : 'is shorter than its position';
    test.serial(`${library} skips nothing and tears nothing when the restored log ${log}`, async (t) => {
      const [site, port, [program, ...args]] = await Promise.all([openSite(t), freePort(), install()]);
      const old = await site.start('old', port);
      for (const topic of ['silt', 'plain', 'atomic']) await createTopic(old.wire, topic);
      const groups = names.map((name) => new GroupClient(old.wire, name));
      const start = [{ ...SILT, partitions: [{ partitionIndex: 0, committedOffset: 0n }] }];
      for (const group of groups) await group.commit(start, 9);
      const committed = (offset: bigint) =>
        eventually(`commits at ${offset}`, async () => {
          const all = await Promise.all(groups.map((group) => group.committed(SILT, 9)));
          return all.every(({ committedOffset }) => committedOffset === offset);
        });

      const isReady = (out: string) => out.includes('producers ready');
      // A client logs much while its broker is away, and the first lines are needed to the end.
      const keptCharacters = Infinity;
      const client = await startService(program, [...args, old.address, ...names], isReady, { keptCharacters });
      t.teardown(async () => void (await client.stop('SIGKILL')));
      const said = (who: string) =>
        linesOf(client.output()).flatMap((line) => (line.startsWith(`${who} `) ? [line.slice(who.length + 1)] : []));
      await old.write(values('kept', 5));
      await committed(5n);
      await run([process.execPath, VARVE_MAIN, 'offload', '--admin', old.adminUrl]);
      await old.write(values('lost', 5));
      await committed(10n);
      await eventually('half a transaction', () => said('producers').includes('halfway'));
      await old.stop('SIGKILL');

      // The log grows where the clients cannot see it.
      await site.restore('new');
      const fresh = values('new', 10);
      const hidden = await site.start('new');
      await hidden.write(fresh.slice(0, regrown));
      await hidden.stop();
      const restored = await site.start('new', port);
      const reading = (wanted: string[]) =>
        eventually('the new records', () => names.every((name) => wanted.every((value) => said(name).includes(value))));
      try {
        await reading(fresh.slice(0, regrown));
        if (regrown < fresh.length) await restored.write(fresh.slice(regrown));
        await reading(fresh);
        await eventually('the end of the transaction', () => said('producers')[2]);
      } finally {
        for (const who of [...names, 'producers', 'plain', 'atomic', 'error']) t.log(who, said(who).join(' '));
      }

      if (names.includes('assigned-none')) t.true(said('assigned-none').includes('truncated-at-5'));
      t.regex(said('producers')[2], /^refused/);
      t.deepEqual(await readValues(restored.wire, 'atomic'), []);
      t.deepEqual(await readValues(restored.wire, 'plain'), said('plain').length > 0 ? ['kept'] : ['kept', 'new']);
    });
  }
}
