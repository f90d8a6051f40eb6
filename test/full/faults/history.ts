// What clients saw during a run, and what the cluster holds after it.

export interface Place {
  topic: string;
  partition: number;
}

/** A record's `id` is its key, and is sent once. Every read is `read_committed`. */
type Happening =
  | ({ type: 'send'; id: string; txn?: string; copyOf?: string } & Place)
  | { type: 'ack'; id: string; offset: number }
  /** The client is about to ask for this outcome, or has been told it. */
  | { type: 'end' | 'ended'; txn: string; commit: boolean }
  | ({ type: 'read'; id: string; offset: number; group?: string } & Place)
  | { type: 'commit'; group: string }
  /** An error settles nothing. An alarm says that the client itself found a loss, or cannot go on. */
  | { type: 'error' | 'alarm'; message: string }
  /** It made no progress in a long calm. */
  | { type: 'stall'; message: string }
  /** A writer has stopped, and all its sends have their answers. */
  | { type: 'done' };

/** Each client's events are in its own order. */
export type Event = Happening & { client: string; atMs: number };
export type EventOf<Type extends Event['type']> = Event & { type: Type };

export interface Stored {
  offset: number;
  id: string;
  /** `open` is at or after the stable offset. */
  state: 'committed' | 'aborted' | 'open' | 'marker';
}

export interface Log extends Place {
  records: Stored[];
  stableOffset: number;
  endOffset: number;
}

export interface History {
  events: Event[];
  logs: Log[];
  /** Who must have read all of which topics: a client, or a group along with its stored offsets by `nameOf`. */
  readers: { name: string; topics: string[]; offsets?: Record<string, number> }[];
  /** The topics of which each record must have one copy. */
  copied: string[];
}

export const nameOf = ({ topic, partition }: Place) => `${topic}/${partition}`;

export function eventsOf<Type extends Event['type']>(events: Event[], type: Type) {
  return events.filter((event) => event.type === type) as EventOf<Type>[];
}

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string | undefined) {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
