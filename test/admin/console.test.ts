import test from 'ava';
import { redeem, TICKET_LIFE_MS, ticketFor } from '../../src/admin/tickets.ts';
import { ADMINISTRATOR, basicOf, startSignInBroker } from '../support/sign-in.ts';
import { ask } from './http.ts';

test('a ticket hides its credentials, runs out, and cannot be renewed or altered', (t) => {
  const ticket = ticketFor('Basic secret', 1000);
  const bytes = Buffer.from(ticket.split(' ')[1], 'base64url');
  t.false(bytes.includes('secret'));
  t.is(redeem(ticket, TICKET_LIFE_MS + 999), 'Basic secret');
  t.is(redeem(ticketFor(ticket, 5000), TICKET_LIFE_MS + 1000), '');
  for (let at = 0; at < bytes.length; at++) {
    const changed = Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);
    for (const wrong of [changed, bytes.subarray(0, at)]) t.is(redeem(`Ticket ${wrong.toString('base64url')}`, 0), '');
  }
});

test('anybody gets the pages, under a strict policy, and only a user gets a ticket', async (t) => {
  const { adminUrl, addUser, logs } = await startSignInBroker(t);
  const crossSite = { 'sec-fetch-site': 'cross-site' };
  const { status, headers } = await ask(`${adminUrl}/?from=a-link`, { headers: crossSite });
  t.is(status, 200);
  t.regex(
    String(headers['content-security-policy']),
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  t.regex((await ask(`${adminUrl}/console/main.js`)).text, /preact\s+The MIT License[^]*uplot\s+The MIT License/);
  t.like(await ask(adminUrl, { path: '/console/../index.js' }), { status: 401 });

  const session = `${adminUrl}/console/session`;
  t.like(await ask(session), { status: 200, text: '{}' });
  t.like(await ask(session, { as: basicOf(ADMINISTRATOR, 'wrong') }), { status: 200, text: '{}' });
  t.like(await ask(session, { as: basicOf(ADMINISTRATOR), headers: crossSite }), { status: 403 });
  await addUser('ann');
  const { user, ticket } = JSON.parse((await ask(session, { as: basicOf('ann') })).text);
  t.deepEqual(user, { principal: 'User:ann', by: 'password', mayDescribeCluster: false, mayOffload: false });
  t.notRegex(JSON.stringify(logs), /Denied/, 'to sign in is not to try anything');
  t.like(await ask(`${adminUrl}/topics`, { as: ticket }), { status: 200 });
  t.like(await ask(`${adminUrl}/status`, { as: ticket }), { status: 403 });
  await addUser('ann', 'changed');
  const refusal = await ask(`${adminUrl}/topics`, { as: ticket, headers: { 'x-requested-with': 'console' } });
  t.like(refusal, { status: 401, headers: { 'www-authenticate': 'Bearer realm="Varve"' } });
});
