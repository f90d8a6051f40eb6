import { createRequire } from 'node:module';
import type * as Levenshtein from 'fastest-levenshtein';

function lettersOf(name: string): string {
  return name.replace(/^varve|[^a-z\d]/gi, '').toLowerCase();
}

/** The name that was most likely meant, whatever its case and its separators. Nothing if all are far off. */
export function nearest(given: string, names: readonly string[]): string | undefined {
  // Only a mistake pays for loading it.
  const { distance } = createRequire(import.meta.url)('fastest-levenshtein') as typeof Levenshtein;
  const letters = lettersOf(given);
  const candidates = names.flatMap((name) => {
    const other = lettersOf(name);
    const edits = distance(letters, other);
    const isPart = letters.length > 2 && (other.includes(letters) || letters.includes(other));
    return isPart || edits <= letters.length / 2
      ? [{ name, share: edits / Math.max(letters.length, other.length) }]
      : [];
  });
  return candidates.sort((a, b) => a.share - b.share)[0]?.name;
}
