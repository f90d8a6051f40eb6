// What the record browser's routes send. Types only, so that the console can import them.

/** A key, a value, or either half of a header. Whatever its kind, `text` is to be shown as text. */
export interface Shown {
  /**
   * - `json`: an object or an array. `text` is its source, so numbers keep their digits. `indentJson` lays it out.
   * - `text`: any other UTF-8 that is free of control characters, apart from tabs, line ends and escapes.
   * - `binary`: all else. `text` has two hexadecimal digits for each byte.
   */
  kind: 'json' | 'text' | 'binary';
  text: string;
  /** Of the whole, even if it is cut. */
  sizeBytes: number;
  /** Whether `text` is only the beginning. */
  isCut: boolean;
}

export interface ShownRecord {
  partition: number;
  offset: number;
  /** Milliseconds since 1970, or -1 for none. A producer may send one that no `Date` can hold. */
  timestamp: number;
  key: Shown | null;
  value: Shown | null;
  headers: { key: Shown; value: Shown | null }[];
  /** More than `headers` holds if some are left out. */
  headerCount: number;
  /** Whether anything is cut or left out. `GET /topics/:name/record` then shows more. */
  isCut: boolean;
}

/**
 * Of `GET /topics/:name/records?partition=0&limit=50`, with at most one of `from=earliest`, `from=OFFSET`,
 * `time=TIME` (ISO 8601 with a zone, or milliseconds since 1970) and `before=OFFSET`. With none it holds the newest.
 *
 * `GET /topics/:name/record?partition=0&offset=7` gives one `ShownRecord`, with up to 1 MiB of its key and of its value.
 * `GET /topics/:name/record/bytes?partition=0&offset=7&part=value` gives a part whole, as `application/octet-stream`.
 * `part` is `key`, `value` or the number of a header, from 0.
 */
export interface RecordPage {
  partition: number;
  /** The partition's first offset. */
  startOffset: number;
  /** Where committed records end: an open transaction holds it back. */
  endOffset: number;
  /** Oldest first. A page that ran out of bytes or time has fewer than `limit`, or none, and its cursors go on. */
  records: ShownRecord[];
  /** As `before`, it gives the page before this one. Null at the start. */
  previous: number | null;
  /** As `from`, it gives the page after this one. Null at the end, where a tail goes on from `endOffset`. */
  next: number | null;
}

/**
 * The one message that a client sends on a WebSocket of the admin port, as JSON text, within 10 s of opening it. It is
 * needed with sign-in off too, where `{}` will do. A browser cannot set a header there, and a URL must hold no secret.
 */
export interface SocketGreeting {
  /** As the header of that name, such as `Basic …`. Without it, the upgrade's own header or certificate counts. */
  authorization?: string;
}

/** The last message on a WebSocket. Browsers hide an upgrade's HTTP status, so refusals come this way too. */
export interface SocketEnd {
  type: 'end';
  /** As in the other routes' failures. Only `unavailable` is worth trying again unchanged. */
  error: 'sign-in' | 'denied' | 'usage' | 'missing' | 'damaged' | 'unavailable' | 'internal';
  message: string;
}

/** Offsets that a tail has passed over, to stay near the end or because they were deleted. */
export interface Skip {
  partition: number;
  fromOffset: number;
  /** The first that was not passed over. */
  toOffset: number;
}

/**
 * What the WebSocket `/topics/:name/tail` sends after the `SocketGreeting`, each as JSON text. It follows all
 * partitions from their ends, or with `?partition=0` one, and with `&from=OFFSET` from there.
 */
export type TailMessage =
  /** Comes first. Whatever is committed from now on is either sent or named as skipped. */
  | { type: 'started'; positions: { partition: number; offset: number }[] }
  /** In order within each partition. `behind` counts the offsets that are still to come. */
  | { type: 'records'; records: ShownRecord[]; skipped: Skip[]; behind: number }
  | SocketEnd;
