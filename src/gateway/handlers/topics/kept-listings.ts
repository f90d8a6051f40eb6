import type { EncodedList } from '../../../protocol/encoded-list.ts';
import type { MetadataResponseTopicsInput as TopicReply } from '../../../protocol/generated/messages.ts';
import type { Topics } from '../../../storage/topics.ts';
import type { Call } from '../../handler.ts';

const MAX_KEPT_BYTES = 8 * 1024 * 1024;

type Listing = EncodedList<TopicReply>;

/** By the form of the reply. All are of one revision. */
const kept = new WeakMap<Topics, { revision: number; sizeBytes: number; lists: Map<number, Listing> }>();

/** For a broker that hears of every change to its topics: what `build` gave since the last, if that was small. */
export function keptListing(
  topics: Topics,
  call: Call,
  hasOperations: boolean,
  build: () => Promise<Listing>,
): Listing | Promise<Listing> {
  const form = 2 * call.version + Number(hasOperations);
  const { revision } = topics;
  if (kept.get(topics)?.revision !== revision) kept.set(topics, { revision, sizeBytes: 0, lists: new Map() });
  const shelf = kept.get(topics)!;
  const keep = (list: Listing): Listing => {
    if (shelf.lists.has(form) || shelf.sizeBytes + list.sizeBytes > MAX_KEPT_BYTES) return list;
    shelf.lists.set(form, list);
    shelf.sizeBytes += list.sizeBytes;
    return list;
  };
  const list = shelf.lists.get(form);
  if (!list) return build().then(keep);
  return call.memory.reserve(list.sizeBytes)?.then(() => list) ?? list;
}
