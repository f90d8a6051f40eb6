// Reads a listing of manifests, which in a replicated bucket may have gaps.
import { highestClaim, type NumberedObject } from '../object-keys.ts';

/** Manifests whose sequences follow one another. */
export interface Run {
  first: number;
  head: NumberedObject;
}

/** Oldest first. What an ousted writer published from the newest claim's first sequence on is left out. */
export function runsOf(objects: NumberedObject[]): Run[] {
  const claim = highestClaim(objects);
  const claimedFrom = objects.find((each) => each.claim === claim)?.number ?? 0;
  const runs: Run[] = [];
  for (const object of objects.filter((each) => each.claim === claim || each.number < claimedFrom)) {
    const run = runs.at(-1);
    if (!run || object.number > run.head.number + 1) runs.push({ first: object.number, head: object });
    else if (object.number > run.head.number || object.claim >= run.head.claim) run.head = object;
  }
  return runs;
}
