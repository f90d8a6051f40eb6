const MAX_NAME_LENGTH = 249;

/** Says why a topic cannot have this name, if it cannot. */
export function topicNameFault(name: string): string | undefined {
  if (name === '' || name === '.' || name === '..') return `A topic cannot be named '${name}'.`;
  if (name.length > MAX_NAME_LENGTH) return `A topic name has at most ${MAX_NAME_LENGTH} characters.`;
  if (!/^[\w.-]+$/.test(name)) return `Topic name '${name}' may hold only ASCII letters, digits, '.', '_' and '-'.`;
  return undefined;
}
