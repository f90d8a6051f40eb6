// Finds a field in JSON's text. Parsing it and printing it again would round a long number.

/** The index of the quote that closes a string. A regular expression overflows the stack on millions of escapes. */
function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** A top-level field of a valid object, as it is written there. Of two with one name, the last counts. */
export function sourceOf(text: string, name: string): string {
  let [depth, stringStart, valueStart, found] = [0, 0, -1, ''];
  for (let at = 0; at < text.length; at++) {
    const sign = text[at];
    if (sign === '"') at = closingQuote(text, (stringStart = at));
    else if (sign === '{' || sign === '[') depth++;
    else if (depth > 1) depth -= sign === '}' || sign === ']' ? 1 : 0;
    else if (sign === ':') valueStart = JSON.parse(text.slice(stringStart, at)) === name ? at + 1 : -1;
    else if ((sign === ',' || sign === '}') && valueStart >= 0) found = text.slice(valueStart, at);
  }
  return found.trim();
}
