import { once } from 'node:events';
import { request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import test, { type ExecutionContext } from 'ava';
import { browserRefusal } from '../../src/admin/browser-guard.ts';
import { VarveError } from '../../src/system/errors.ts';
import { extent, LONG_NAME, startMockAdmin } from './mock-admin.ts';

const JSON_TYPE = { 'content-type': 'application/json' };

/** Unlike `fetch`, this can set any header. */
async function call(url: string, body?: string, headers: OutgoingHttpHeaders = body === undefined ? {} : JSON_TYPE) {
  const sent = request(url, { method: body === undefined ? 'GET' : 'POST', headers }).end(body);
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  return { status: response.statusCode, body: await text(response) };
}

async function refuses(t: ExecutionContext, reply: ReturnType<typeof call>, status: number, message: RegExp) {
  const { status: actual, body } = await reply;
  t.is(actual, status, body);
  t.regex(JSON.parse(body).message, message);
}

test('/ready answers under any host name', async (t) => {
  const { url } = await startMockAdmin(t);
  t.deepEqual(await call(`${url}/ready`, undefined, { host: 'varve.example' }), {
    status: 200,
    body: '{"ready":true}',
  });
});

test('an offload reaches the archive, and its outcome comes back', async (t) => {
  const { url, offloads } = await startMockAdmin(t);
  const { body } = await call(`${url}/offload`, '{"topic":"lake","evict":true,"keepBytes":"1KiB"}');
  await call(`${url}/offload`, '{}', { ...JSON_TYPE, origin: url, 'sec-fetch-site': 'same-origin' });
  t.like(JSON.parse(body), { archivedSegments: 2, evictedBytes: 1536 });
  t.like(offloads[0], { topic: { name: 'lake' }, evict: true, keepBytes: 1024 });
  t.deepEqual(offloads[1], {});
});

test('a bad request gets a JSON error and offloads nothing', async (t) => {
  const { url, offloads } = await startMockAdmin(t);
  const post = (body: string) => call(`${url}/offload`, body);
  await refuses(t, post('{"topic":"pond"}'), 404, /no topic "pond"/);
  await refuses(t, post('{"topic":""}'), 404, /no topic ""/);
  await refuses(t, post('{"evict":"yes"}'), 400, /evict/);
  await refuses(t, post('{"evikt":true}'), 400, /evikt/);
  await refuses(t, post('{"keepBytes":5}'), 400, /needs "evict"/);
  await refuses(t, post('{"evict":true,"keepBytes":-1}'), 400, /keepBytes/);
  await refuses(t, post('{'), 400, /JSON/);
  await refuses(t, post('null'), 400, /object/);
  await refuses(t, post(`{"topic":"${'x'.repeat(17_000)}"}`), 413, /too large/);
  await refuses(t, call(`${url}/offload`), 404, /POST \/offload/);
  await refuses(t, call(`${url}/topics/%zz/segments`), 400, /not a valid url/);
  await refuses(t, call(`${url}/topics/pond/segments`), 404, /no topic "pond"/);
  t.deepEqual(offloads, []);
});

test('nothing that a web page can send starts an offload', async (t) => {
  const { url, offloads } = await startMockAdmin(t);
  const post = (headers: OutgoingHttpHeaders, body = '{}') => call(`${url}/offload`, body, headers);
  await refuses(t, post({}, ''), 400, /application\/json/);
  for (const type of ['text/plain', 'text/plain; application/json', 'application/x-www-form-urlencoded']) {
    await refuses(t, post({ 'content-type': type }), 415, /application\/json/);
  }
  for (const origin of ['https://page.example', 'http://127.0.0.1:1', 'null']) {
    await refuses(t, post({ ...JSON_TYPE, origin }), 403, /other sites/);
  }
  await refuses(t, post({ ...JSON_TYPE, host: 'page.example', origin: 'http://page.example' }), 403, /Host/);
  await refuses(
    t,
    call(`${url}/topics/lake/segments`, undefined, { 'sec-fetch-site': 'cross-site' }),
    403,
    /other sites/,
  );
  t.deepEqual(offloads, []);
});

test('beyond loopback any host name is served, but no other origin', (t) => {
  t.is(browserRefusal({ host: 'varve.example:9644' }, false), undefined);
  t.regex(browserRefusal({ host: 'varve.example:9644', origin: 'https://page.example' }, false)!, /other sites/);
});

test("the archive's failure keeps its message and kind", async (t) => {
  const { url } = await startMockAdmin(t, {
    offload: () => Promise.reject(new VarveError('unavailable', 'No bucket.')),
  });
  t.deepEqual(await call(`${url}/offload`, '{}'), {
    status: 503,
    body: '{"error":"unavailable","message":"No bucket."}',
  });
});

test('extents come one a line, also for the longest topic name', async (t) => {
  const { url } = await startMockAdmin(t);
  const { body } = await call(`${url}/topics/${LONG_NAME}/segments`);
  t.is(body, `${JSON.stringify(extent(0))}\n${JSON.stringify(extent(1))}\n`);
});

test('an endless list of extents is streamed, and dropped when its reader goes', async (t) => {
  let dropped: (value: true) => void;
  const isDropped = new Promise((resolve) => (dropped = resolve));
  const { url } = await startMockAdmin(t, {
    async *extents() {
      try {
        for (let index = 0; ; index++) yield extent(index);
      } finally {
        dropped(true);
      }
    },
  });
  await (await fetch(`${url}/topics/lake/segments`)).body!.cancel();
  t.is(await isDropped, true);
});

test('a list that fails is never mistaken for a whole one', async (t) => {
  let count = 0;
  const { url } = await startMockAdmin(t, {
    async *extents() {
      for (let index = 0; index < count; index++) yield extent(index);
      throw new VarveError('damaged', 'A row is wrong.');
    },
  });
  await refuses(t, call(`${url}/topics/lake/segments`), 500, /A row is wrong/);
  count = 5000;
  await t.throwsAsync(call(`${url}/topics/lake/segments`), { code: 'ECONNRESET' });
});

test('stopping does not wait for an offload', async (t) => {
  const { url, stop } = await startMockAdmin(t, { offload: () => new Promise(() => void stop()) });
  await t.throwsAsync(call(`${url}/offload`, '{}'), { code: 'ECONNRESET' });
});

test('a port in use is refused with the flag to change', async (t) => {
  const { url } = await startMockAdmin(t);
  await t.throwsAsync(startMockAdmin(t, {}, Number(new URL(url).port)), {
    instanceOf: VarveError,
    message: /--admin-port/,
  });
});
