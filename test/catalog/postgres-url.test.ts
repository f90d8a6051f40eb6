import test from 'ava';
import { parseTarget, withoutPassword } from '../../src/catalog/postgres/url.ts';

test('the URL wins over the variables, which fill what it leaves out', (t) => {
  const env = { PGHOST: 'other', PGPORT: '6000', PGPASSWORD: 'secret', PGSSLMODE: 'disable' };
  const config = { host: '::1', port: 6000, user: 'a@b', password: 'secret', database: 'db' };
  t.like(parseTarget('postgres://a%40b@[::1]/db', env), { config, tls: [false] });
  t.like(parseTarget('postgresql://me:p@ss@/db?host=/run/pg', {}), { config: { host: '/run/pg', password: 'p@ss' } });
});

test('a URL without a host leads to no default one', (t) => {
  for (const url of ['postgres://', 'postgres:///db', 'postgres://me:secret@:5432/db']) {
    t.throws(() => parseTarget(url, {}), { message: /names no host/ });
  }
});

test('no message shows a password, even of a URL that is not valid', (t) => {
  t.is(withoutPassword('postgres://me:secret@db:5432/x?password=secret'), 'postgres://me@db:5432/x');
  for (const rest of ['1/secret@db/x', '1?secret@db/x', '1#secret@db/x', 'secret%@db/x', 'secret', 'secret@a,b/x']) {
    const url = `postgres://me:${rest}`;
    t.notRegex(withoutPassword(url) + t.throws(() => parseTarget(url, {})).message, /secret/);
  }
});
