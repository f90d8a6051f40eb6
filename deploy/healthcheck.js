// The image's health check: exits 0 if the broker in this container is ready. Set its admin port by the variable.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

// It sends nothing secret, and a certificate seldom names the loopback address.
const probe = { host: '127.0.0.1', port: process.env.VARVE_ADMIN_PORT || 9644, path: '/ready' };
const ask = async (client) => (await once(client.get({ ...probe, rejectUnauthorized: false }), 'response'))[0];

try {
  let response = await ask(http);
  // That is how a port with TLS answers a request without.
  if (response.statusCode === 400) response = await ask(https);
  console.log(await text(response));
  process.exit(response.statusCode === 200 ? 0 : 1);
} catch (error) {
  console.log(error.message);
  process.exit(1);
}
