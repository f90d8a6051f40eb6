import { buffer } from 'node:stream/consumers';
import test from 'ava';
import { Kafka, logLevel } from 'kafkajs';
import type { Browser } from 'playwright-core';
import type { Connection } from '../../../src/client/connection.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { DeleteRecords, OffsetCommit, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { tokenFileIn } from '../../admin/http.ts';
import { setAcls } from '../../support/acls.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { testAuthority } from '../../support/certificates.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { batchOf, createTopic, produce, until } from '../../support/records.ts';
import { ADMINISTRATOR, passwordOf, startSignInBroker } from '../../support/sign-in.ts';
import { launchChromium, openTab } from './browser.ts';

const HTML = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const NOON_MS = Date.UTC(2026, 4, 1, 12);
const OFFSETS = '.record td:first-child';

let browser: Browser;
test.before(async () => void (browser = await launchChromium()));
test.after.always(() => browser?.close());

const numbers = (from: number, count: number, step = 1) =>
  Array.from({ length: count }, (_, at) => `${from + at * step}`);

/** Records whose time is noon plus their offset in minutes. */
function write(wire: Connection, topic: string, from: number, count: number, partition = 0) {
  const records = numbers(from, count).map((n) => ({
    value: Buffer.from(`{"n":${n}}`),
    timestamp: NOON_MS + Number(n) * 60_000,
  }));
  return produce(wire, topic, partition, buildBatch(records));
}

function commit(wire: Connection, groupId: string, name: string, committedOffset: number) {
  const topics = [{ name, partitions: [{ partitionIndex: 0, committedOffset }] }];
  return wire.call(OffsetCommit, 8, { groupId, generationIdOrMemberEpoch: -1, memberId: '', topics });
}

test.serial('the overview draws traffic, and topics are searched, paged and reached by keyboard', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  const { page, visit, sees, shows, press, follow, figure, excuse, close } = await openTab(t, browser, broker.adminUrl);
  await visit('topics');
  await sees('No topics yet');
  await follow('Groups');
  await sees('No groups yet');

  const names = numbers(100, 60).map((n) => `lake-${n}`);
  await Promise.all(names.map((name) => createTopic(wire, name)));
  await follow('Overview');
  await figure('Topics').getByText('60').waitFor();
  t.is(await figure('Archive').textContent(), 'Healthy');
  const written = page.getByRole('region', { name: 'Throughput' }).getByText(/In [1-9]/);
  await until(async () => (await write(wire, 'lake-100', 0, 1)) && written.isVisible());
  t.is(await page.locator('.chart canvas').count(), 4);

  await follow('Topics');
  await shows('td.wide', names.slice(0, 50));
  await press('Next page');
  await shows('td.wide', names.slice(50));
  await page.keyboard.type('/e-12');
  await shows('td.wide', names.slice(20, 30));
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await shows('h1', ['lake-120']);
  await follow('Configs');
  await sees('retention.ms');
  await page.goBack();
  await page.goBack();
  await shows('td.wide', names.slice(20, 30));
  t.is(await page.getByRole('searchbox').inputValue(), 'e-12');
  await page.getByRole('searchbox').fill(HTML);
  await sees('No topic matches');

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  t.not(await background(), light);
  await page.setViewportSize({ width: 360, height: 700 });
  const places = { overview: 'canvas', 'topics/lake-100': '.history', 'topics/lake-100/records': '.record' };
  for (const [place, selector] of Object.entries(places)) {
    await visit(place);
    await page.waitForSelector(selector);
    t.is(await page.evaluate(() => document.documentElement.scrollWidth), 360, place);
  }

  excuse(/404/);
  await visit(`topics/${encodeURIComponent(HTML)}`);
  await sees('There is no topic');
  await shows('h1', [HTML]);
  await visit('%zz');
  await sees('No such page');
  await close();
});

test.serial('a topic is offloaded and evicted, and its records are then found by offset and by time', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 'lake', 2);
  await write(wire, 'lake', 0, 200, 1);
  const { page, visit, sees, shows, press, follow, close } = await openTab(t, browser, broker.adminUrl);
  const range = (name: string) => page.getByLabel('History of partition 1').getByLabel(name);
  await visit('topics/lake');
  await range('Memory: offsets 0 to 199').waitFor();

  await press('Offload…');
  await page.getByLabel('free the disk').check();
  await press('Offload now');
  await sees(/Archived 1 segment .* Freed/);
  await range('Archive: offsets 0 to 199').waitFor();
  await write(wire, 'lake', 200, 100, 1);
  await press('Offload…');
  await press('Offload now');
  await range('Disk and archive: offsets 200 to 299').waitFor();
  const topics = [{ name: 'lake', partitions: [{ partitionIndex: 1, offset: 10 }] }];
  await wire.call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
  await range('Deleted: offsets 0 to 9').waitFor();
  await range('Archive: offsets 10 to 199').click();
  await shows(OFFSETS, numbers(10, 50));

  async function seek(text: string) {
    await page.getByLabel('Offset or time').fill(text);
    await page.keyboard.press('Enter');
  }
  await seek('75');
  await shows(
    '.record .value',
    numbers(75, 50).map((n) => `{"n":${n}}`),
  );
  await seek('2026-05-01 14:00');
  await shows(OFFSETS, numbers(120, 50));
  await sees('2026-05-01 14:00:00.000');
  await press('Older');
  await shows(OFFSETS, numbers(70, 50));
  await page.goBack();
  await page.reload();
  await shows(OFFSETS, numbers(120, 50));
  await seek('2026-02-30');
  await sees('That is not an offset or a time');
  await seek('2030-01-01');
  await sees('past the newest record');
  await seek('5');
  await shows(OFFSETS, numbers(10, 50));
  // With no partition named, it shows the first that has records.
  await follow('Records');
  await shows(OFFSETS, numbers(250, 50));
  await close();
});

test.serial('JSON, text and binary are shown as text, and a large value can be had whole', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 'lake');
  const large = `${'x'.repeat(20_000)}end`;
  const values = [HTML, `{"id":9007199254740993,"a":["${HTML}"]}`, '\0\x01Varve', 'a\u202eb', '', null, large];
  const headers = [{ key: HTML, value: Buffer.from(HTML) }];
  const records = values.map((value) => ({ value: value === null ? null : Buffer.from(value), timestamp: NOON_MS }));
  await produce(wire, 'lake', 0, buildBatch(records.map((record) => ({ ...record, key: Buffer.from(HTML), headers }))));
  const { page, visit, sees, shows, press, excuse, close } = await openTab(t, browser, broker.adminUrl);
  await visit('topics/lake/records');
  const lines = [HTML, values[1], '00 01 56 61 72 76 65', 'a\\u202eb', 'empty', 'null', 'x'.repeat(240)];
  await shows('.record .value', lines);

  await press('Offset 0');
  await shows('.detail pre', [HTML, HTML, HTML, HTML]);
  for (const offset of [1, 2]) await press(`Offset ${offset}`);
  const json = `{\n  "id": 9007199254740993,\n  "a": [\n    "${HTML}"\n  ]\n}`;
  await shows('[aria-label=value] pre', [HTML, json, `00000000  ${lines[2].padEnd(48)} ..Varve`]);
  t.is(await page.locator('main :is(img, script)').count(), 0);
  excuse(/TrustedHTML/);
  const markup = page.evaluate(() => void (document.body.innerHTML = 'x'));
  await t.throwsAsync(markup, { message: /TrustedHTML/ });

  await press('Offset 6');
  await page.getByRole('button', { name: 'Show more' }).click();
  await sees(/xend$/);
  const saved = page.waitForEvent('download');
  await page.getByLabel('value').last().getByText('Download').click();
  t.is(String(await buffer(await (await saved).createReadStream())), large);
  await close();
});

test.serial('the live tail keeps only the newest records, pauses, and outlasts a restart', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 'lake', 2);
  await write(wire, 'lake', 0, 5);
  const { page, visit, sees, shows, press, follow, excuse, close } = await openTab(t, browser, broker.adminUrl);
  await visit('topics/lake/live');
  await sees('Waiting for records');
  await produce(wire, 'lake', 1, batchOf([HTML]));
  await shows('.record .value', [HTML]);

  await press('Pause');
  await write(wire, 'lake', 5, 300);
  await sees('301 records received');
  await shows('.record .value', [HTML]);
  await press('Resume');
  await shows(OFFSETS, numbers(304, 100, -1));
  await page.getByLabel('Partition').selectOption('1');
  await sees('Waiting for records');

  excuse(/ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket|503/);
  await broker.stop();
  await sees('The connection is lost');
  const restart = () =>
    startTestBroker(t, { dataDir: broker.dataDir, adminPort: Number(new URL(broker.adminUrl).port) });
  const second = await restart();
  await sees('Waiting for records');
  await produce(await second.connect(), 'lake', 1, batchOf(['again']));
  await shows('.record .value', ['again']);

  await follow('Topics');
  await shows('td.wide', ['lake']);
  await second.stop();
  await sees('The broker does not answer');
  await shows('td.wide', ['lake']);
  await restart();
  await page.getByRole('alert').waitFor({ state: 'detached' });
  await close();
});

test.serial('groups of any name show members and lag, and are rewound only once that is confirmed', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 'lake');
  await write(wire, 'lake', 0, 100);
  const ids = ['.', '..', '@..', HTML, 'a/b?c=%2F#d é🌊'];
  for (const [index, id] of ids.entries()) await commit(wire, id, 'lake', 90 - index);
  const { page, visit, sees, shows, press, follow, figure, excuse, close } = await openTab(t, browser, broker.adminUrl);
  await visit('groups');
  for (const [index, id] of ids.entries()) {
    await follow(id);
    await shows('h1', [id]);
    t.is(await figure('Lag').textContent(), `${10 + index}`);
    await page.goBack();
  }

  const topics = [{ name: 'lake', partitionIndexes: [0] }];
  const committed = async () =>
    Number((await wire.call(OffsetFetch, 7, { groupId: '..', topics })).topics[0].partitions[0].committedOffset);
  await follow('..');
  await press('Rewind…');
  await press('Preview');
  await sees('1 partition, with 100 records to read');
  await page.getByLabel('To a time').check();
  await page.getByLabel('Time (UTC)').fill('2026-05-01 13:35');
  await press('Preview');
  await sees('will skip records');
  await page.keyboard.press('Escape');
  t.is(await committed(), 89);

  await press('Rewind…');
  await page.getByLabel('To a time').check();
  await page.getByLabel('Time (UTC)').fill('2026-05-01T14:30+02:00');
  await press('Preview');
  await press('Confirm rewind');
  await figure('Lag').getByText('70').waitFor();
  t.is(await committed(), 30);
  for (const button of ['Rewind…', 'Preview', 'Confirm rewind']) await press(button);
  await sees('Rewound 1 partition, with 100 records to read');
  t.is(await committed(), 0);

  const kafka = new Kafka({ brokers: [broker.address], clientId: HTML, logLevel: logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId: '..', maxWaitTimeInMs: 100 });
  t.teardown(() => consumer.disconnect());
  await consumer.subscribe({ topic: 'lake' });
  await consumer.run({ eachBatch: async () => {} });
  await shows('[aria-label=Members] td:nth-child(odd)', [HTML, 'lake: 0']);
  excuse(/400/);
  for (const button of ['Rewind…', 'Preview', 'Confirm rewind']) await press(button);
  await sees('would undo a rewind');
  await close();
});

test.serial('with sign-in over HTTPS, each user gets what they may see, until their password changes', async (t) => {
  const broker = await startSignInBroker(t, (await testAuthority(await temporaryFolder(t))).files);
  for (const name of ['open', 'listed', 'secret']) await createTopic(broker.admin, name);
  await broker.addUser('zoë');
  await setAcls(broker.security, 'allow zoë read topic open', 'allow zoë describe topic listed');
  const { page, urls, visit, sees, shows, press, follow, excuse, close } = await openTab(t, browser, broker.adminUrl);
  async function signIn(name: string, password = passwordOf(name)) {
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Password').fill(password);
    await page.keyboard.press('Enter');
  }
  await visit();
  await signIn('zoë', 'wrong');
  await sees('are not accepted');
  await signIn('zoë');
  await shows('td.wide', ['listed', 'open']);
  await follow('Overview');
  await sees('needs Describe on the cluster');

  await visit('topics/open/live');
  await page.reload();
  await sees('Waiting for records');
  await produce(broker.admin, 'open', 0, batchOf(['hello']));
  await shows('.record .value', ['hello']);
  t.is(await page.getByText('Offload…').count(), 0);
  const kept = await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, document.cookie]));
  t.notRegex(kept + urls.join(), /password|Basic/);

  excuse(/40[13]/);
  await visit('topics/listed/records');
  await sees('This needs Read on the topic');
  await follow('Live tail');
  await page.getByRole('button', { name: 'Start again' }).waitFor();
  await broker.addUser('zoë', 'changed');
  await visit('topics/secret');
  await sees('Your session has ended');
  await signIn(ADMINISTRATOR);
  await sees('Offload…');
  await shows('h1', ['secret']);
  await press('Sign out');
  await press('Use a token');
  await page.getByLabel('Token').fill((await tokenFileIn(broker.dataDir)).token);
  await press('Sign in');
  await sees('Offload…');
  await close();
});

test.serial("a gateway lists its cluster, and shows another gateway's records", async (t) => {
  const cluster = await startTestCluster(t, 2);
  await createTopic(cluster.gateways[0].wire, 'lake');
  const leader = await cluster.leaderOf('lake');
  await write(leader.wire, 'lake', 0, 3);
  const { adminUrl } = cluster.gateways.find((gateway) => gateway !== leader);
  const { visit, shows, close } = await openTab(t, browser, adminUrl);
  await visit();
  await shows(
    '[aria-label=Gateways] td:nth-child(2)',
    cluster.gateways.map(({ address }) => address),
  );
  await visit('topics/lake/records');
  await shows(OFFSETS, numbers(0, 3));
  await close();
});

test.serial('a long group id is cut, one that turns the text is escaped, and both open', async (t) => {
  const broker = await startTestBroker(t);
  const wire = await broker.connect();
  await createTopic(wire, 'lake');
  for (const id of ['a\u202eb', 'g'.repeat(30_000)]) await commit(wire, id, 'lake', 0);
  const { visit, sees, shows, follow, close } = await openTab(t, browser, broker.adminUrl);
  const names = ['a\\u202eb', `${'g'.repeat(249)}…`];
  for (const name of names) {
    await visit('groups');
    await shows('td.wide', names);
    await follow(name);
    await sees('No members');
    await shows('h1', [name]);
  }
  await close();
});
