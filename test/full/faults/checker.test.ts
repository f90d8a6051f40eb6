import test from 'ava';
import { check, type Finding } from './checker.ts';
import { eventsOf, type Event, type History, type Stored } from './history.ts';

/** Two plain records, a transaction that commits and one that aborts, a reader, a group, and a copy of "a". */
function sound(): History {
  const events: Event[] = [];
  const logs = ['in', 'txn', 'out'].map((topic) => ({
    topic,
    partition: 0,
    records: [],
    stableOffset: 0,
    endOffset: 0,
  }));
  const note = (event: object) => events.push({ client: 'writer', atMs: 0, ...event } as Event);
  function write(id: string, at: number, state: Stored['state'], more = {}) {
    const log = logs[at];
    const place = { id, topic: log.topic, partition: 0, offset: log.endOffset };
    log.stableOffset = log.endOffset = log.records.push({ id, offset: place.offset, state });
    note({ type: 'send', ...place, ...more });
    note({ type: 'ack', ...place });
    if (state !== 'committed') return;
    note({ type: 'read', client: 'reader', ...place });
    note({ type: 'read', client: 'member', group: 'group', ...place });
  }
  for (const id of ['a', 'b']) write(id, 0, 'committed');
  for (const id of ['c', 'd']) write(id, 1, 'committed', { txn: 'kept' });
  for (const id of ['e', 'f']) write(id, 1, 'aborted', { txn: 'dropped' });
  for (const id of ['a', 'b']) write(`copy-${id}`, 2, 'committed', { copyOf: id });
  for (const type of ['end', 'ended'])
    for (const txn of ['kept', 'dropped']) note({ type, txn, commit: txn === 'kept' });
  const readers = [
    { name: 'reader', topics: ['in', 'txn'] },
    { name: 'group', topics: ['in'], offsets: { 'in/0': 2 } },
  ];
  return { events, logs, readers, copied: ['in'] };
}

const record = ({ logs }: History, id: string) => logs.flatMap(({ records }) => records).find((each) => each.id === id);
const event = (history: History, type: Event['type'], id: string) =>
  history.events.find((each) => each.type === type && 'id' in each && each.id === id);
const add = ({ events }: History, more: object) => events.push({ client: 'other', atMs: 0, ...more } as Event);

function forget(history: History, pattern: object) {
  history.events = history.events.filter(
    (each) => !Object.entries(pattern).every(([key, value]) => each[key] === value),
  );
}

function append({ logs: [log] }: History, id: string) {
  log.stableOffset = log.endOffset = log.records.push({ id, offset: log.endOffset, state: 'committed' });
}

function hide(history: History, ...ids: string[]) {
  for (const id of ids) {
    record(history, id).state = 'aborted';
    forget(history, { type: 'read', id });
  }
}

const finds = test.macro({
  title: (title) => `it finds ${title}`,
  exec(t, kind: Finding[0], detail: RegExp, spoil: (history: History) => unknown) {
    const history = sound();
    spoil(history);
    const findings = check(history);
    t.true(
      findings.some((found) => found[0] === kind && detail.test(found[1])),
      JSON.stringify(findings),
    );
  },
});

test('a sound history has no findings', (t) => {
  t.deepEqual(check(sound()), []);
});

test('what a client was never told may go either way, and a group may read again', (t) => {
  const history = sound();
  add(history, { type: 'send', id: 'never stored', topic: 'in', partition: 0 });
  forget(history, { type: 'ack', id: 'b' });
  forget(history, { type: 'ended' });
  for (const end of eventsOf(history.events, 'end')) end.commit = true;
  add(history, { ...event(history, 'read', 'a'), client: 'member', group: 'group' });
  t.deepEqual(check(history), []);
});

test('an acknowledged record that is gone', finds, 'lost', /b was acknowledged/, (h) => h.logs[0].records.pop());
test('a record that was only read, and is gone', finds, 'lost', /b was read/, (h) => {
  forget(h, { type: 'ack', id: 'b' });
  h.logs[0].records.pop();
});
test('a gap in the offsets', finds, 'lost', /3 in place of 2/, (h) => h.logs[0].endOffset++);
test('a plain record that counts as aborted', finds, 'lost', /b is hidden/, (h) => hide(h, 'b'));
test('a commit that became an abort', finds, 'lost', /kept committed/, (h) => hide(h, 'c', 'd'));
test('a record that a group skipped', finds, 'lost', /group skipped a/, (h) => forget(h, { group: 'group', id: 'a' }));
test('a record that was not copied', finds, 'lost', /copiers skipped a/, (h) => hide(h, 'copy-a'));
test("a client's own alarm", finds, 'lost', /a gap/, (h) => add(h, { type: 'alarm', message: 'a gap' }));

test('a record that is stored twice', finds, 'doubled', /a is at in\/0@0,in\/0@2/, (h) => append(h, 'a'));
test('a record that is copied twice', finds, 'doubled', /a has 2 copies/, (h) =>
  Object.assign(event(h, 'send', 'copy-b'), { copyOf: 'a' }),
);
test('a record that nobody sent', finds, 'invented', /^z/, (h) => append(h, 'z'));

test('records out of the order of sending', finds, 'reordered', /b follows a|a follows b/, (h) =>
  h.events.unshift(...h.events.splice(h.events.indexOf(event(h, 'send', 'b')), 1)),
);
test('a reader that goes back', finds, 'reordered', /read 0 after 1/, (h) => add(h, event(h, 'read', 'a')));

for (const type of ['ack', 'read'] as const) {
  test(`an offset that differs from that of the ${type}`, finds, 'moved', /@7, and is at in\/0@0/, (h) =>
    Object.assign(event(h, type, 'a'), { offset: 7 }),
  );
}
test('a record in another partition', finds, 'moved', /a is in in\/0/, (h) =>
  Object.assign(event(h, 'send', 'a'), { partition: 1 }),
);

test('a read of an aborted record', finds, 'aborted read', /other read e/, (h) =>
  add(h, { type: 'read', id: 'e', topic: 'txn', partition: 0, offset: 2 }),
);
test('an abort that became a commit', finds, 'aborted read', /dropped did not commit/, (h) => {
  for (const id of ['e', 'f']) record(h, id).state = 'committed';
});
test('a commit that nobody asked for', finds, 'aborted read', /kept did not commit/, (h) =>
  forget(h, { commit: true }),
);
test('half a transaction', finds, 'torn', /kept shows 1 of its 2/, (h) => hide(h, 'd'));

test('a stable offset that stays behind', finds, 'stuck', /txn\/0 is 3 of 4/, (h) => h.logs[1].stableOffset--);
test('a reader that stops', finds, 'stuck', /reader never got to d/, (h) => forget(h, { client: 'reader', id: 'd' }));
test('copiers that stop', finds, 'stuck', /copiers never got to b/, (h) => hide(h, 'copy-b'));
test("a group's offset that stays behind", finds, 'stuck', /in\/0 is 1/, (h) => h.readers[1].offsets['in/0']--);
test('a stall during the run', finds, 'stuck', /other hangs/, (h) => add(h, { type: 'stall', message: 'hangs' }));
