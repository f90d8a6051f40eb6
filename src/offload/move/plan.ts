// Decides what a start's flags mean for a move. One that has begun goes on without them.
import type { BrokerState, StoredArchive } from '../../catalog/rows.ts';
import { VarveError } from '../../system/errors.ts';
import { chooseArchive, type ArchiveChoice, type ChosenArchive } from '../archive-location.ts';
import { normalizeArchiveUrl, normalizeEndpoint } from '../stores/archive-url.ts';

export interface MoveChoice extends ArchiveChoice {
  moveArchive?: boolean;
  moveFromProfile?: string;
}

export interface MovePlan {
  from: ChosenArchive;
  to: ChosenArchive;
  /** Whether the catalog has yet to record it. */
  isNew: boolean;
}

export interface ArchivePlan {
  /** The catalog's archive at this moment. */
  current: ChosenArchive;
  move?: MovePlan;
}

export function planArchive(choice: MoveChoice, { archive: known, move }: BrokerState): ArchivePlan {
  const { dataDir, moveArchive } = choice;
  if (!known || (!move && !moveArchive)) return { current: chooseArchive(choice, known) };
  const url = choice.archive === undefined ? undefined : normalizeArchiveUrl(choice.archive);
  const endpoint = choice.s3Endpoint === undefined ? undefined : normalizeEndpoint(choice.s3Endpoint);
  const locate = (stored: StoredArchive): ChosenArchive => chooseArchive({ dataDir }, stored);
  const isNamed = (each: ChosenArchive): boolean =>
    (url ?? each.url) === each.url && (endpoint ?? each.endpoint) === each.endpoint;
  const profile = choice.moveFromProfile ?? move?.fromProfile ?? undefined;
  const goal = locate(move?.to ?? known);

  if (move?.isSwitched) {
    if (moveArchive && !isNamed(goal)) {
      const cure = 'Start once without --move-archive, so that it can end.';
      throw new VarveError('usage', `The move to ${goal.description} has not quite ended. ${cure}`);
    }
    const to = chooseArchive(choice, known);
    return { current: to, move: { from: { ...locate(move.from), profile }, to, isNew: false } };
  }
  if (move && (isNamed(goal) || !moveArchive)) {
    const from = { ...(isNamed(goal) ? locate(known) : chooseArchive(choice, known)), profile };
    return { current: from, move: { from, to: goal, isNew: false } };
  }
  // Naming the old archive calls a move off.
  if (isNamed(locate(known))) return { current: locate(known) };
  const archive = url ?? goal.url;
  const s3Endpoint = endpoint ?? (archive.startsWith('s3:') ? goal.endpoint : undefined);
  const from = { ...locate(known), profile };
  return { current: from, move: { from, to: chooseArchive({ dataDir, archive, s3Endpoint }, null), isNew: true } };
}
