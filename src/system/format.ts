// Quantities and names as people read them, for logs, messages and the commands' output.

export function formatSize(sizeBytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.max(
    0,
    units.findLastIndex((_, each) => sizeBytes >= 1024 ** each),
  );
  return `${(sizeBytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatDuration(durationMs: number): string {
  const seconds = Math.round(durationMs / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** A client's string may be as long as a message can be, so a message quotes only its start. */
export function excerpt(text: string | null): string {
  return JSON.stringify(text !== null && text.length > 100 ? `${text.slice(0, 100)}…` : text);
}

/** For a command that a message suggests. */
export function shellWord(text: string): string {
  return /^[\w./:@%+=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
