// Bundles the console's pages into dist/console, which the admin port serves.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = new URL('../../', import.meta.url);
const LIBRARIES = ['preact', 'uplot'];

const licences = LIBRARIES.map(
  (name) => `/*! ${name}\n\n${readFileSync(new URL(`node_modules/${name}/LICENSE`, root), 'utf8')}*/`,
);

const { metafile } = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'main.css'].map((name) => `src/admin/console/${name}`),
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  // The stylesheet's picture is the icon beside it.
  external: ['icon.svg'],
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome123', 'firefox124', 'safari17.5'],
  footer: { js: licences.join('\n') },
  metafile: true,
  logLevel: 'warning',
});

for (const path of Object.keys(metafile.inputs)) {
  const name = /node_modules\/([^/]+)/.exec(path)?.[1];
  if (name && !LIBRARIES.includes(name)) throw new Error(`The console bundles ${name}. Add it to LIBRARIES.`);
}
