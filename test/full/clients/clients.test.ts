import test, { type ExecutionContext } from 'ava';
import { Compression } from '../../../src/protocol/batch.ts';
import { eventually } from '../../../src/compat/eventually.ts';
import { clientOf, printed, programs, type Program } from './programs.ts';
import { endsOf, observe, samples, sortedLines } from './support/observer.ts';
import { run } from './support/run.ts';
import { evict, serve } from './support/varve.ts';

const COUNT = 300;

async function setUp(t: ExecutionContext, program: Program) {
  const varve = await serve(t);
  const [client, observer] = await Promise.all([clientOf(program, varve), observe(t, varve)]);
  await observer.create('silt');
  return { varve, client, observer };
}

for (const [name, program] of Object.entries<Program>(programs)) {
  test.serial(`${name} produces with each codec, and replays it all from the archive`, async (t) => {
    const { varve, client, observer } = await setUp(t, program);
    await client.produce('silt', Object.keys(Compression), samples(COUNT));
    const stored = await observer.read('silt');
    for (const [codec, id] of Object.entries(Compression)) {
      t.deepEqual(
        sortedLines(stored.filter(({ compression }) => compression === id)),
        sortedLines(samples(COUNT)),
        codec,
      );
    }

    await evict(t, varve, 'silt');
    t.deepEqual(await client.consume('silt', 'replay', stored.length), printed(stored));
  });

  for (const protocol of program.protocols) {
    test.serial(`${name} commits in a ${protocol} group, leaves it, and resumes there`, async (t) => {
      const { client, observer } = await setUp(t, program);
      for (const from of [0, COUNT]) {
        await observer.write('silt', samples(COUNT, from));
        const fresh = (await observer.read('silt')).filter(({ value }) => parseInt(value!) >= from);
        t.deepEqual(await client.consume('silt', 'readers', COUNT, protocol), printed(fresh));
        t.deepEqual(await observer.offsets('readers', 'silt'), endsOf(fresh));
        await eventually('the group to empty', async () => (await observer.group('readers'))?.groupState === 'Empty');
        t.is((await observer.group('readers'))?.groupType, protocol);
      }
    });
  }

  const job = program.canCopy ? 'aborts and commits records with offsets, and reads' : 'reads';
  test.serial(`${name} ${job} only what was committed from the archive`, async (t) => {
    const { varve, client, observer } = await setUp(t, program);
    const copier = program.canCopy ? client : await clientOf(programs['confluent-kafka'], varve);
    const copies = (outcome: string) => samples(COUNT).map(({ key, value }) => ({ key, value: `${outcome} ${value}` }));
    const settledOffsets = () => eventually('the transaction to end', () => observer.offsets('copiers', 'silt'));
    await observer.create('clay');
    await observer.write('silt', samples(COUNT));

    await copier.copy('silt', 'copiers', COUNT, 'clay', 'abort');
    t.deepEqual(await settledOffsets(), [-1, -1, -1]);
    await copier.copy('silt', 'copiers', COUNT, 'clay', 'commit');
    t.deepEqual(await settledOffsets(), endsOf(await observer.read('silt')));

    const stored = await observer.read('clay', 'uncommitted');
    t.deepEqual(sortedLines(stored), sortedLines([...copies('abort'), ...copies('commit')]));
    await evict(t, varve, 'clay');
    const committed = stored.filter(({ value }) => value!.startsWith('commit'));
    t.deepEqual(await client.consume('clay', 'readers', COUNT), printed(committed));
  });
}

test.serial('kcat commits what it produces under a transactional id', async (t) => {
  const { varve, client, observer } = await setUp(t, programs.kcat);
  const kcat = ['kcat', '-b', varve.address, '-P', '-t', 'silt', '-K', '\t', '-X', 'transactional.id=kcat'];
  await run(kcat, `${sortedLines(samples(COUNT)).join('\n')}\n`);
  const stored = await observer.read('silt', 'uncommitted');
  t.deepEqual(sortedLines(stored), sortedLines(samples(COUNT)));
  t.deepEqual(await client.consume('silt', 'readers', COUNT), printed(stored));
});
