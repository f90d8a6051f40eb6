// It imports nothing, so that the console can use it.

/** Deeper levels stay at this one, since the result would grow with the square of the depth. */
const MAX_LEVELS = 16;
/** The rest runs on, since a browser takes seconds to lay out some hundred thousand lines. */
const MAX_LINES = 20_000;
/** A string, which may be cut; an empty object or array; punctuation; or space. */
const TOKEN = /"(?:[^"\\]+|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

/** Lays out JSON, or its beginning, without parsing it: numbers keep their digits, and keys their order. */
export function indentJson(source: string): string {
  let level = 0;
  let lines = 1;
  const newLine = (step: number): string =>
    ++lines > MAX_LINES ? '' : `\n${'  '.repeat(Math.min(Math.max((level += step), 0), MAX_LEVELS))}`;
  return source.replace(TOKEN, (token) => {
    if (token.startsWith('"')) return token;
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    return token === ':' ? ': ' : token.replace(/\s+/, '');
  });
}
