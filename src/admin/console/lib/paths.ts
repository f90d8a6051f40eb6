// The API's paths for things whose names users choose.

export function topicPath(name: string, rest = ''): string {
  return `topics/${encodeURIComponent(name)}${rest}`;
}

/** The ids `.` and `..` get an @, or the browser would resolve them. */
export function groupPath(id: string, rest = ''): string {
  return `groups/${encodeURIComponent(id).replace(/^\.\.?$/, '@$&')}${rest}`;
}
