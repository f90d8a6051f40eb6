/** A request can name the same thing again and again. What comes after this many entries of reply is refused. */
export const MAX_REPLY_ENTRIES = 1_000_000;
