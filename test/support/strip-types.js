// A loader hook that blanks types out. Lines and columns stay, so no source maps are needed, which halves a test's start.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { threadId } from 'node:worker_threads';

const cache = new URL('../../node_modules/.cache/stripped/', import.meta.url);

async function strip(source, url) {
  const { default: blank } = await import('ts-blank-space');
  return blank(source, (node) => {
    throw new SyntaxError(`${url} has TypeScript that is more than a type: ${source.slice(node.pos, node.end)}`);
  });
}

export async function load(url, context, nextLoad) {
  if (!/^file:.*\.m?ts(\?|$)/.test(url)) return nextLoad(url, context);
  const given = String((await nextLoad(url, { ...context, format: 'module' })).source);
  const file = new URL(createHash('sha1').update(given).digest('hex'), cache);
  if (!existsSync(file)) {
    const draft = new URL(`${file}.${process.pid}.${threadId}`);
    mkdirSync(cache, { recursive: true });
    writeFileSync(draft, await strip(given, url));
    renameSync(draft, file);
  }
  return { format: 'module', source: readFileSync(file, 'utf8') };
}
