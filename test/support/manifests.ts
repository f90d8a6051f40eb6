import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { filesIn } from './data-files.ts';

/** The changes that a folder archive's manifests list. It throws unless they form one chain. */
export function archivedChanges(archive: string) {
  const texts = new Set(filesIn(archive, 'manifests').map((path) => gunzipSync(readFileSync(path)).toString()));
  let parent = null;
  return [...texts].flatMap((text, index) => {
    const manifest = JSON.parse(text);
    assert.deepEqual([manifest.version, manifest.sequence, manifest.parent], [3, index + 1, parent]);
    parent = createHash('sha256').update(text).digest('hex');
    return manifest.changes;
  });
}

export function archivedKeys(archive: string) {
  return archivedChanges(archive).flatMap(({ segments = [] }) => segments.map(({ key }) => key));
}
