import test from 'ava';
import { normalizeArchiveUrl, openStore } from '../../../src/offload/stores/open-store.ts';
import { VarveError } from '../../../src/system/errors.ts';

test('every spelling of an archive has one normal form', (t) => {
  for (const [normal, ...others] of [
    ['s3://bucket', 's3://bucket/', 'S3://bucket//'],
    ['s3://bucket/Team/a_1', 's3://bucket/Team/a_1/', 's3://bucket//Team//a_1'],
    ['file:///mnt/my%20disk', 'file:///mnt/my disk/', 'file://localhost/mnt//x/../my%20disk', 'FILE:///%6Dnt/my disk'],
  ]) {
    for (const text of [normal!, ...others]) t.is(normalizeArchiveUrl(text), normal!);
  }
});

test('a URL that names no archive is refused with the reason', (t) => {
  for (const [text, message] of [
    ['', /must be s3:/],
    ['/mnt/archive', /must be s3:/],
    ['https://s3.example.com/bucket', /must be s3:/],
    ['s3://', /bucket name/],
    ['s3:///prefix', /bucket name/],
    ['s3://localhost:9000/bucket', /--s3-endpoint/],
    ['s3://bucket/a+b', /prefix .* letters, digits/],
    ['s3://bucket/a/../b', /prefix/],
    ['s3://bucket/a?region=US', /prefix/],
    [`s3://bucket/${'a/'.repeat(300)}`, /at most 500/],
    ['file://relative/path', /not an absolute path/],
    ['file:///100%', /%25/],
    ['file:///a#b', /%23/],
  ] as const) {
    t.is(t.throws(() => normalizeArchiveUrl(text), { instanceOf: VarveError, message }, text).kind, 'usage');
  }
});

test('an endpoint must be an HTTP URL', (t) => {
  for (const endpoint of ['', '127.0.0.1:9000', 'ftp://127.0.0.1', 'http://', 'http://127.0.0.1:port']) {
    t.throws(() => openStore({ url: 's3://bucket', endpoint }), { message: /S3 endpoint .* must be a URL/ });
  }
});

test('keys in a URL are refused and not repeated', (t) => {
  for (const location of [
    { url: 's3://id:hunter2/x@bucket/prefix' },
    { url: 's3://bucket', endpoint: 'http://id:hunter2@127.0.0.1' },
  ]) {
    t.notRegex(t.throws(() => openStore(location), { message: /must not hold keys/ }).message, /hunter2/);
  }
});
