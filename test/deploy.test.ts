import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import test from 'ava';
import { parse } from 'yaml';
import { resolveSources } from '../src/options.ts';
import { fileSource } from '../src/options/config-file.ts';
import { declared, flagOf, variableOf } from '../src/options/declarations.ts';
import { listenersOf, signInIsOn } from '../src/options/listeners.ts';
import { environmentSource } from '../src/options/sources.ts';
import { NEWEST_LTS } from '../tools/services/node.ts';

const pathOf = (name: string) => fileURLToPath(new URL(`../deploy/${name}`, import.meta.url));
const read = (name: string) => readFileSync(pathOf(name), 'utf8');

test('every variable in the files for deploying is an option', (t) => {
  const known = ['VARVE_CONFIG', ...declared.map(([key]) => variableOf(key))];
  for (const name of ['Dockerfile', 'healthcheck.js', 'compose.yaml', 'varve.service']) {
    for (const variable of read(name).match(/VARVE_\w+/g)) t.true(known.includes(variable), `${variable} in ${name}`);
  }
});

test("the Compose file's gateways have valid options and sign-in, and advertise the ports published on loopback", (t) => {
  const image = Object.fromEntries(
    Array.from(read('Dockerfile').matchAll(/(VARVE_\w+)=(\S+)/g), (set) => set.slice(1)),
  );
  const flags = Object.fromEntries(declared.map(([key]) => [flagOf(key).slice(2), { type: 'string' as const, key }]));
  const services: Record<string, Record<string, never>> = parse(read('compose.yaml'), { merge: true }).services;
  for (const [name, { command, environment, ports }] of Object.entries(services)) {
    if (!name.startsWith('gateway')) {
      t.is(ports, undefined, name);
      continue;
    }
    const given = parseArgs({ args: String(command).split(' ').slice(1), options: flags }).values;
    const values = Object.fromEntries(Object.entries(given).map(([flag, value]) => [flags[flag].key, value]));
    const options = resolveSources([image, environment].map(environmentSource).concat({ values, nameOf: flagOf }));
    const [inside, { advertise, port }] = listenersOf(options);
    t.true(signInIsOn(options));
    t.is(inside.advertise.host, name);
    t.is(ports[0], `${advertise.host}:${port}:${port}`);
    t.regex(ports[1], new RegExp(`^127\\.0\\.0\\.1:\\d+:${options.adminPort}$`));
  }
});

test("the unit's config file is valid, also with the options that it suggests", (t) => {
  const { dataDir } = resolveSources([fileSource(pathOf('varve.yaml'))]);
  t.regex(read('varve.service'), new RegExp(`^WorkingDirectory=${dataDir}$`, 'm'));
  const values = parse(read('varve.yaml').replace(/^# (?=\w+: )/gm, ''));
  t.like(resolveSources([{ values, nameOf: String }]), { protocol: 'sasl_ssl', archive: 's3://lake/prod' });
});

test('the image is built on the newest LTS that the tests run on', (t) => {
  t.regex(read('Dockerfile'), new RegExp(`^ARG NODE_VERSION=${NEWEST_LTS}$`, 'm'));
});
