// An identity provider on loopback: it signs tokens, and serves its keys.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ExecutionContext } from 'ava';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

const ISSUER = 'https://issuer.example';
const AUDIENCE = 'varve';

export async function newKey(kid: string, alg = 'ES256') {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { header: { kid, alg }, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

/** Tests may change `keys`, which it serves, and `answer`, which replaces that. */
export async function startIssuer(t: ExecutionContext, now = Date.now) {
  const first = await newKey('first');
  const state = { keys: [first], requestCount: 0, answer: undefined as RequestListener | undefined };
  const keySet = () => JSON.stringify({ keys: state.keys.map(({ jwk }) => jwk) });
  const server = createServer((request, response) => {
    state.requestCount++;
    if (state.answer) state.answer(request, response);
    else response.end(keySet());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const oauthJwks = `http://127.0.0.1:${(server.address() as AddressInfo).port}/keys`;

  /** It is good for an hour, unless `claims` say otherwise. */
  function tokenFor(sub: unknown, claims: object = {}, key: Pick<typeof first, 'header' | 'privateKey'> = first) {
    const all = { iss: ISSUER, aud: AUDIENCE, sub: sub as string, exp: now() / 1000 + 3600, ...claims };
    return new SignJWT(all).setProtectedHeader(key.header).sign(key.privateKey);
  }

  const options = { oauthJwks, oauthIssuer: ISSUER, oauthAudience: AUDIENCE };
  return Object.assign(state, { options, keySet, tokenFor });
}
