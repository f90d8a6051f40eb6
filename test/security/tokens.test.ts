import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { UnsecuredJWT } from 'jose';
import { signIn } from '../../src/client/sasl.ts';
import { resolveOptions, type BrokerOptionsInput } from '../../src/options.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { FRESH_MS, MIN_INTERVAL_MS, USABLE_MS } from '../../src/security/tokens/key-set.ts';
import { temporaryFolder } from '../support/broker.ts';
import { newKey, startIssuer } from '../support/issuer.ts';
import { until } from '../support/records.ts';
import { startSignInBroker } from '../support/sign-in.ts';
import { closed, isServed, say, shake, stillClock } from './sasl-support.ts';

const bearer = (token: string) => ({ mechanism: 'OAUTHBEARER', token }) as const;

async function setUp(t: ExecutionContext, options: BrokerOptionsInput = {}) {
  const clock = stillClock();
  const issuer = await startIssuer(t, clock.now);
  const broker = await startSignInBroker(t, { ...issuer.options, ...options }, { clock });
  const check = async (token: string | Promise<string>) => broker.security.signIn.byToken(await token, '127.0.0.1');
  return { clock, issuer, broker, check };
}

test('a token counts only if the issuer signed it, for this audience and time, and it names a user', async (t) => {
  const { clock, issuer, broker, check } = await setUp(t);
  const { tokenFor, options } = issuer;
  const nowS = clock.now() / 1000;
  const claims = { iss: options.oauthIssuer, aud: options.oauthAudience, sub: 'bo', exp: nowS + 60 };
  const publicAsSecret = { header: { kid: 'first', alg: 'HS256' }, privateKey: Buffer.from(issuer.keySet()) };
  const bad = await Promise.all([
    ...[{ iss: 'x' }, { iss: undefined }, { aud: 'x' }, { aud: undefined }].map((each) => tokenFor('bo', each)),
    ...[{ exp: undefined }, { exp: nowS - 30 }, { nbf: nowS + 31 }].map((each) => tokenFor('bo', each)),
    ...[undefined, '', 7, 'ANONYMOUS', '*', 'a\nb'].map((sub) => tokenFor(sub)),
    tokenFor('bo', { padding: 'x'.repeat(32 * 1024) }),
    tokenFor('bo', {}, await newKey('first')),
    tokenFor('bo', {}, publicAsSecret as never),
    new UnsecuredJWT(claims).encode(),
    'no.token.here',
  ]);
  t.deepEqual(
    await Promise.all(bad.map(check)),
    bad.map(() => undefined),
  );
  t.is(broker.logs.filter(({ msg }) => msg.startsWith('Sign-in by')).length, bad.length);
  t.notRegex(JSON.stringify(broker.logs), /eyJ|no\.token/);
  for (const each of [{ aud: ['x', 'varve'] }, { exp: nowS - 29 }, { nbf: nowS + 29 }]) {
    t.is(await check(tokenFor('bo', each)), 'User:bo');
  }
});

test('a bad token is explained, and refused once the client has answered', async (t) => {
  const { issuer, broker } = await setUp(t);
  const good = `auth=Bearer ${await issuer.tokenFor('bo')}`;
  async function begin(message: string) {
    const wire = await broker.connect();
    await shake(wire, 'OAUTHBEARER');
    return { wire, ...(await say(wire, message)) };
  }
  for (const answer of ['\x01', `n,,\x01${good}\x01\x01`]) {
    const { wire, errorCode, text } = await begin('n,,\x01auth=Bearer a.b.c\x01\x01');
    t.deepEqual([errorCode, JSON.parse(text)], [0, { status: 'invalid_token' }]);
    const refusal = await say(wire, answer);
    t.is(refusal.errorCode, ErrorCode.SASL_AUTHENTICATION_FAILED);
    t.regex(refusal.errorMessage!, /invalid_token/);
    await closed(wire);
  }
  t.false(await isServed((await begin('n,,\x01auth=Bearer a.b.c\x01\x01')).wire));
  for (const message of ['', `n,,\x01${good}`, `n,a=admin,\x01${good}\x01\x01`, 'n,,\x01auth=Basic x\x01\x01']) {
    t.is((await begin(message)).errorCode, ErrorCode.SASL_AUTHENTICATION_FAILED);
  }
  t.true(await isServed((await begin(`n,a=bo,\x01host=x\x01${good}\x01trace=1\x01\x01`)).wire));
});

test("a session ends with its token, or with the broker's lifetime if that is sooner", async (t) => {
  const { clock, issuer, broker } = await setUp(t, { sessionLifetime: '10m', oauthNameClaim: 'name' });
  const lasting = async (seconds: number, name = 'bo') =>
    bearer(await issuer.tokenFor('x', { name, exp: clock.now() / 1000 + seconds }));
  const wire = await broker.connect();
  t.is(await signIn(wire, await lasting(3600)), 600_000);
  t.is(await signIn(wire, await lasting(-10)), 20_000);
  t.is(await signIn(wire, await lasting(60)), 60_000);
  clock.nowMs += 60_000;
  t.false(await isServed(wire));
  await t.throwsAsync(signIn(await broker.connectAs(await lasting(60)), await lasting(60, 'cy')), {
    message: /change its user/,
  });
});

test('new keys are found and withdrawn ones dropped, with few requests however many tokens ask', async (t) => {
  const { clock, issuer, check } = await setUp(t);
  const second = await newKey('second', 'RS256');
  const bySecond = await issuer.tokenFor('bo', {}, second);
  t.deepEqual(new Set(await Promise.all(Array(20).fill(bySecond).map(check))), new Set([undefined]));
  issuer.keys.push(second);
  t.deepEqual([await check(bySecond), issuer.requestCount], [undefined, 1]);
  clock.nowMs += MIN_INTERVAL_MS;
  t.is(await check(bySecond), 'User:bo');
  issuer.keys.pop();
  clock.nowMs += FRESH_MS;
  t.deepEqual(
    [await check(bySecond), await check(issuer.tokenFor('bo')), issuer.requestCount],
    [undefined, 'User:bo', 3],
  );
});

test('while the keys cannot be read the last ones serve for a time, and then clients are dropped, not refused', async (t) => {
  const { clock, issuer, broker, check } = await setUp(t);
  await check(issuer.tokenFor('bo'));
  const faults: [typeof issuer.answer, RegExp][] = [
    [(_, response) => response.writeHead(302, { location: '/other' }).end(), /status 302/],
    [(_, response) => response.end(Buffer.alloc(2 << 20, ' ')), /larger than 1 MiB/],
    [(_, response) => response.end('a secret'), /\(it is not a JSON Web Key Set\)/],
  ];
  for (const [answer, message] of faults) {
    issuer.answer = answer;
    clock.nowMs += FRESH_MS;
    t.is(await check(issuer.tokenFor('bo')), 'User:bo');
    await until(() => broker.logs.some(({ msg }) => message.test(msg)));
  }
  clock.nowMs += USABLE_MS;
  await t.throwsAsync(broker.connectAs(bearer(await issuer.tokenFor('bo'))), { message: /closed/ });
  issuer.answer = undefined;
  clock.nowMs += MIN_INTERVAL_MS;
  t.is(await check(issuer.tokenFor('bo')), 'User:bo');
});

test('keys may come from a file, which must be there at the start', async (t) => {
  const issuer = await startIssuer(t);
  const options = { ...issuer.options, oauthJwks: join(await temporaryFolder(t), 'keys.json') };
  await t.throwsAsync(startSignInBroker(t, options), { message: /Cannot read the keys at --oauth-jwks \(ENOENT/ });
  await writeFile(options.oauthJwks, issuer.keySet());
  const broker = await startSignInBroker(t, options);
  t.true(await isServed(await broker.connectAs(bearer(await issuer.tokenFor('bo')))));
});

test('the options need an issuer, an audience, and keys that nobody can change on their way', (t) => {
  const rules = { oauthIssuer: 'i', oauthAudience: 'a' };
  for (const oauthJwks of [
    'http://id.example/k',
    'HTTP:id.example',
    'ftp://localhost/k',
    'https://u:hunter2@id.example',
    '',
  ]) {
    const { message } = t.throws(() => resolveOptions({ ...rules, oauthJwks }), { message: /an https URL/ });
    t.notRegex(message, /hunter2/);
  }
  for (const oauthJwks of ['https://id.example/k', 'http://[::1]:1/k', 'file:///k.json', 'k.json']) {
    t.like(resolveOptions({ ...rules, oauthJwks }), { oauthJwks });
    t.throws(() => resolveOptions({ oauthJwks, oauthIssuer: 'i' }), { message: /need all of/ });
  }
});
