// The principal of a client's certificate. Node's own text of a subject loses the types that Java's spelling rests on.
import { VarveError } from '../../system/errors.ts';
import { principalOf } from '../principal.ts';
import { ANONYMOUS } from '../session.ts';

interface Element {
  tag: number;
  content: Buffer;
  whole: Buffer;
}

const VERSION_TAG = 0xa0;
const COMMON_NAME = '2.5.4.3';
const KEYWORDS: Record<string, string> = {
  ...{ [COMMON_NAME]: 'CN', '2.5.4.6': 'C', '2.5.4.7': 'L', '2.5.4.8': 'ST', '2.5.4.9': 'STREET' },
  ...{ '2.5.4.10': 'O', '2.5.4.11': 'OU', '0.9.2342.19200300.100.1.25': 'DC', '0.9.2342.19200300.100.1.1': 'UID' },
};
/** By tag: UTF8String, PrintableString, T61String, IA5String and BMPString. */
const ENCODINGS: Record<number, string> = { 12: 'utf-8', 19: 'utf-8', 20: 'latin1', 22: 'utf-8', 30: 'utf-16be' };

function refuse(problem: string): never {
  throw new VarveError('usage', `its certificate ${problem}`);
}

/** The DER elements that follow each other in `bytes`. */
function elementsOf(bytes: Buffer): Element[] {
  const elements: Element[] = [];
  for (let at = 0; at < bytes.length;) {
    const first = bytes.readUInt8(at + 1);
    const lengthBytes = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + lengthBytes;
    const end = start + (first < 0x80 ? first : bytes.readUIntBE(at + 2, lengthBytes));
    elements.push({ tag: bytes[at]!, content: bytes.subarray(start, end), whole: bytes.subarray(at, end) });
    at = end;
  }
  return elements;
}

function dotted(oid: Buffer): string {
  const arcs = [0n];
  for (const byte of oid) {
    arcs.push((arcs.pop()! << 7n) | BigInt(byte & 0x7f));
    if (byte < 0x80) arcs.push(0n);
  }
  const top = arcs[0]! < 80n ? arcs[0]! / 40n : 2n;
  return [top, arcs[0]! - top * 40n, ...arcs.slice(1, -1)].join('.');
}

/** Bytes that are no text are refused, since replacing them would give two subjects one spelling. */
function textOf({ tag, content }: Element): string | undefined {
  const encoding = ENCODINGS[tag];
  if (encoding === 'latin1') return content.toString(encoding);
  return encoding && new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(content);
}

/** The subject's parts as stored, each with one attribute or more. */
function subjectOf(certificate: Buffer): { oid: string; value: Element }[][] {
  const fields = elementsOf(elementsOf(elementsOf(certificate)[0]!.content)[0]!.content);
  return elementsOf(fields[fields[0]!.tag === VERSION_TAG ? 5 : 4]!.content).map((part) =>
    elementsOf(part.content).map((attribute) => {
      const [type, value] = elementsOf(attribute.content);
      return { oid: dotted(type!.content), value: value! };
    }),
  );
}

function spell({ oid, value }: { oid: string; value: Element }): string {
  const text = KEYWORDS[oid] && textOf(value);
  if (text === undefined) return `${KEYWORDS[oid] ?? oid}=#${value.whole.toString('hex')}`;
  const isBlank = (character: string): boolean => character === ' ' || character === '\r';
  const characters = [...text];
  const [first, last] = [characters.findIndex((c) => !isBlank(c)), characters.findLastIndex((c) => !isBlank(c))];
  const escaped = characters.map((character, at) => {
    if (character === '\0') return '\\00';
    return at < first || at > last || ',=+<>#;"\\'.includes(character) ? `\\${character}` : character;
  });
  return `${KEYWORDS[oid]}=${escaped.join('')}`;
}

/** `subject` is RFC 2253 as Java writes it, and so as Kafka's ACLs have it. Throws if the certificate names nobody. */
export function certifiedPrincipal(certificate: Buffer, by: 'subject' | 'cn'): string {
  const parts = subjectOf(certificate);
  if (by === 'subject') {
    if (parts.length === 0) refuse('has an empty subject');
    const spelt = parts.reverse().map((part) => part.map(spell).join('+'));
    return principalOf(spelt.join(','));
  }
  const names = parts.flat().filter(({ oid }) => oid === COMMON_NAME);
  if (names.length !== 1) refuse(`has ${names.length} common names, and --tls-principal cn needs one`);
  const name = textOf(names[0]!.value) ?? '';
  const isReserved = principalOf(name) === ANONYMOUS || name === '*';
  if (isReserved || name === '' || /\p{Cc}/u.test(name)) refuse('has a common name that no user may have');
  return principalOf(name);
}
