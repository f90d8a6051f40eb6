// Notes that a move leaves in both archives, so that neither passes for what it is not. The newest one counts.
import { z } from 'zod/v3';
import { messageOf, VarveError } from '../../system/errors.ts';
import { listNumbered, newKey } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';

const MOVES = 'moves/';
const NOTE_VERSION = 1;

const schema = z.object({
  /** The new archive is `incoming` and then `arrived`. The old one is `left`. */
  state: z.enum(['incoming', 'arrived', 'left']),
  clusterId: z.string(),
  /** The writer's claim. A restore that overrules the note has a higher one. */
  claim: z.number(),
  /** The flags that name the other archive. */
  otherFlags: z.string(),
});

export type MoveNote = z.output<typeof schema>;

export async function writeNote(store: ObjectStore, note: MoveNote): Promise<void> {
  const number = ((await listNumbered(store, MOVES)).at(-1)?.number ?? 0) + 1;
  await store.put(newKey(MOVES, number, 'json'), Buffer.from(JSON.stringify({ version: NOTE_VERSION, ...note })));
}

/** Nothing if there is none, or if it is older than this claim. */
export async function newestNote(store: ObjectStore, claim = 0): Promise<MoveNote | undefined> {
  const object = (await listNumbered(store, MOVES)).at(-1);
  if (!object) return undefined;
  const { key, sizeBytes } = object;
  const text = Buffer.from(await store.get(key, 0, sizeBytes)).toString();
  try {
    const json: unknown = JSON.parse(text);
    const { version } = z.object({ version: z.number() }).parse(json);
    if (version > NOTE_VERSION) {
      const message = `The note ${key} has format ${version}, and this Varve reads up to ${NOTE_VERSION}.`;
      throw new VarveError('usage', `${message} Run a newer Varve.`);
    }
    const note = schema.parse(json);
    return note.claim >= claim ? note : undefined;
  } catch (cause) {
    if (cause instanceof VarveError) throw cause;
    const reason = cause instanceof z.ZodError ? 'a field is not valid' : messageOf(cause);
    const cure = 'It tells of a move of this archive. If you know that this is the current one, delete the note.';
    throw new VarveError('damaged', `The note ${key} is damaged: ${reason}. ${cure}`, { cause });
  }
}

/** Says so if a move has left the archive, or has not filled it yet. */
export async function describeMove(store: ObjectStore, description: string, claim = 0): Promise<string | undefined> {
  const note = await newestNote(store, claim);
  if (!note || note.state === 'arrived') return undefined;
  const fault =
    note.state === 'left'
      ? `has moved, and lacks all that was written since. The current one is ${note.otherFlags}.`
      : `is the goal of a move that has not finished. The whole one is ${note.otherFlags}.`;
  return `The archive ${description} ${fault}`;
}

/** `override` says how to use such an archive all the same. */
export async function refuseIfMoving(
  store: ObjectStore,
  description: string,
  claim: number,
  override: string,
): Promise<void> {
  const move = await describeMove(store, description, claim);
  if (move) throw new VarveError('usage', `${move} ${override}`.trim());
}
