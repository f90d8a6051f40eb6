import test from 'ava';
import fc from 'fast-check';
import { pino } from 'pino';
import { CLUSTER, Operation, ResourceType, type Tenancy } from '../../../src/security/access.ts';
import type { Acl } from '../../../src/security/acls/acl.ts';
import { Acls, MAX_ACLS, MAX_ACLS_PER_SUBJECT } from '../../../src/security/acls/acls.ts';
import { Authorizer } from '../../../src/security/acls/authorizer.ts';
import { DenialLog } from '../../../src/security/acls/denial-log.ts';
import { entryName, fieldName } from '../../../src/security/acls/acl.ts';
import { Registry, type Entry } from '../../../src/security/registry.ts';
import { acl, EVERY_ACL, setAcls } from '../../support/acls.ts';
import { FakeClock } from '../../support/fake-clock.ts';

function open(owns: Tenancy['owns'] = () => undefined) {
  const stored = new Map<string, Entry>();
  const failing = new Set<string>();
  const registry = new Registry({
    configsOf: async ({ name }) => ({ ...stored.get(name) }),
    configsOfKind: async (kind) => (kind === 'acl' ? [...stored] : []),
    async replaceConfigs({ name }, entry) {
      if (failing.has(name)) throw new Error('The catalog is away.');
      return Boolean(stored.set(name, entry));
    },
  });
  const clock = new FakeClock(0);
  const logs: { msg: string; unloggedDenials: number }[] = [];
  const denials = new DenialLog(pino({}, { write: (line) => void logs.push(JSON.parse(line)) }), clock);
  const users = { isAdministrator: (principal: string) => principal === 'User:root' };
  const access = new Authorizer({ registry, users, tenants: { owns, revision: 0 }, denials });
  /** Takes the same words as an ACL, less the first. */
  function may(words: string) {
    const { principal, host, operation, resourceType, resourceName } = acl(`allow ${words}`);
    return access.allows({ principal, host }, operation as Operation, resourceType as ResourceType, resourceName);
  }
  return { stored, failing, registry, clock, logs, access, may, acls: new Acls(registry.of('acl')) };
}

test('the index decides as a reading of every ACL does, also after some are removed', async (t) => {
  const name = fc.stringMatching(/^[ab]{1,3}$/);
  const operation = fc.constantFrom(...Object.keys(Operation));
  const [type, host] = [fc.constantFrom('topic', 'group'), fc.constantFrom('10.0.0.1', '10.0.0.2')];
  const anyAcl = fc
    .tuple(
      fc.constantFrom('allow', 'allow', 'deny'),
      fc.constantFrom('ann', 'bob', '*'),
      fc.oneof(operation, fc.constant('all')),
      type,
      fc.oneof(
        name,
        fc.constant('*'),
        name.map((each) => `${each}*`),
      ),
      fc.oneof(host, fc.constant('*')),
    )
    .map((words) => acl(words.join(' ')));
  const implies = (given: number, asked: number) =>
    asked === Operation.describe ? [3, 4, 6, 7].includes(given) : asked === 10 && given === 11;
  function expected(acls: Acl[], asked: Acl) {
    const bearing = acls.filter(
      ({ principal, host, resourceType, patternType, resourceName: name }) =>
        [asked.principal, 'User:*'].includes(principal) &&
        [asked.host, '*'].includes(host) &&
        resourceType === asked.resourceType &&
        (patternType === 4 ? asked.resourceName.startsWith(name) : [asked.resourceName, '*'].includes(name)),
    );
    const naming = bearing.filter(({ operation }) => operation === 2 || operation === asked.operation);
    if (naming.length > 0) return naming.every(({ permissionType }) => permissionType === 3);
    return bearing.some(({ permissionType, operation }) => permissionType === 3 && implies(operation, asked.operation));
  }
  const questions = fc.array(fc.tuple(fc.constant('ann'), operation, type, name, host), {
    minLength: 30,
    maxLength: 30,
  });
  const property = fc.asyncProperty(fc.array(anyAcl, { maxLength: 30, size: 'max' }), questions, async (all, asked) => {
    const { acls, may } = open();
    await acls.add(all);
    await acls.remove(all.slice(0, 5));
    const left = acls.find(EVERY_ACL);
    for (const words of asked.map((each) => each.join(' '))) {
      t.is(may(words), expected(left, acl(`allow ${words}`)), words);
    }
  });
  await fc.assert(property, { seed: 6, numRuns: 60 });
});

test('a host matches however it is spelt, and by range', async (t) => {
  const { acls, may } = open();
  const hosts = ['10.0.0.1', '0:0:0:0:0:0:0:1', '::ffff:10.0.0.2', 'FE80::1', '192.0.2.0/25', '2001:db8::/32'];
  await setAcls({ acls }, ...hosts.map((host) => `allow ann read topic t ${host}`), 'deny ann all topic t 192.0.2.7');
  const mayFrom = (host: string) => may(`ann read topic t ${host}`);
  const inside = ['::ffff:10.0.0.1', '::1', '10.0.0.2', 'fe80::1%eth0', '::ffff:192.0.2.127', '2001:db8:1::5'];
  t.deepEqual(inside.filter(mayFrom), inside);
  t.deepEqual(['10.0.0.3', '::2', '192.0.2.128', '::ffff:192.0.2.7', '2001:db9::1', ''].filter(mayFrom), []);
});

test('some topic may be written unless a denial covers all that is allowed', async (t) => {
  const { acls, access } = open();
  for (const [isAllowed, ...lines] of [
    [false],
    [false, 'allow ann read topic *', 'allow bob write topic *', 'allow ann write group *'],
    [false, 'allow ann write topic * 10.0.0.9'],
    [false, 'allow ann write topic ab*', 'allow ann write topic ac', 'deny * all topic a*'],
    [false, 'allow ann write topic a', 'deny ann write topic a'],
    [false, 'allow ann all topic *', 'deny ann write topic *'],
    [true, 'allow * write topic a'],
    [true, 'allow ann write topic a*', 'deny ann write topic a', 'deny ann write topic ab*'],
    [true, 'allow ann all topic *', 'deny ann write topic h*'],
  ] as [boolean, ...string[]][]) {
    await setAcls({ acls }, ...lines);
    t.is(access.allowsSomeTopic({ principal: 'User:ann', host: '10.0.0.1' }, Operation.write), isAllowed, `${lines}`);
  }
});

test("an administrator passes every denial, and a tenant's user gets nothing that its tenant does not own", async (t) => {
  const { acls, may, access } = open((user, _, name) => (user === 'User:ann' ? name.startsWith('acme.') : undefined));
  await setAcls({ acls }, 'allow * all topic *', 'allow * all cluster', 'deny * write topic acme.ro');
  const allowed = ['root write topic acme.ro', 'ann read topic acme.ro', 'ann delete group acme.g', 'bob read topic t'];
  t.deepEqual(allowed.filter(may), allowed);
  t.deepEqual(['ann write topic acme.ro', 'ann read topic t', 'ann describe cluster'].filter(may), []);
  t.is(access.operations({ principal: undefined, host: '' }, ResourceType.cluster, CLUSTER), 0);
  await setAcls({ acls });
  t.true(access.allowsSomeTopic({ principal: 'User:ann', host: '' }, Operation.write));
});

test('a denial is logged once a minute, and one user cannot fill the log', (t) => {
  const { may, logs, clock } = open();
  for (let at = 0; at < 500; at++) may(`ann read topic t${Math.max(at - 100, 0)}`);
  may(`bob write topic ${'x'.repeat(500)}`);
  t.is(logs.length, 11);
  t.is(logs[0].msg, 'Denied read on topic "t0" to "User:ann"');
  t.true(logs[10].msg.length < 200);
  t.is(
    logs.reduce((sum, each) => sum + each.unloggedDenials, 0),
    490,
  );
  clock.advance(60_000);
  may('ann read topic t0');
  t.is(logs.length, 12);
});

test('a failed change never leaves an allowance without the denial that came with it', async (t) => {
  const { acls, failing, may } = open();
  const [wide, narrow] = ['allow ann read topic *', 'deny ann read topic pay'].map(acl);
  failing.add(entryName(narrow));
  t.is((await acls.add([wide, narrow])).size, 2);
  t.false(may('ann read topic pay'));
  failing.clear();
  await acls.add([wide, narrow]);
  failing.add(entryName(wide));
  t.is((await acls.remove([narrow, wide])).size, 2);
  t.false(may('ann read topic pay'));
});

test('the limits refuse new ACLs, and checks still tell them all apart', async (t) => {
  const { acls, may, stored, registry } = open();
  const hosts = Array.from({ length: MAX_ACLS_PER_SUBJECT + 1 }, (_, at) => acl(`allow ann read group g host${at}`));
  t.is((await acls.add(hosts.slice(1))).size, 0);
  t.regex(String((await acls.add(hosts.slice(0, 1))).get(hosts[0])), /at most 1000 ACLs on one pattern/);
  const fields = Object.fromEntries(hosts.slice(1).map((each) => [fieldName(each), '']));
  for (let at = 1; at < MAX_ACLS / MAX_ACLS_PER_SUBJECT; at++) {
    stored.set(entryName(acl(`allow ann read topic t${at}-*`)), fields);
  }
  await registry.load();
  t.deepEqual([may('ann read topic t77-x host5'), may('ann read topic t777-x host5')], [true, false]);
  const [[, refusal]] = await acls.add([acl('allow bob read topic t')]);
  t.regex(String(refusal), /at most 200000 ACLs/);
  t.is((await acls.add([hosts[1]])).size, 0);
});
