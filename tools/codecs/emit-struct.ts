import { OPEN_END, type Field, type Message, type Versions } from './table.ts';

// Clients may store any 64-bit value in these and expect it back. Every other int64 fits a number.
const EXACT_FIELDS = /(committedOffset|^OffsetCommitValue\.offset)$/;

// A reply may have these for a million topics. It can bring items that are encoded already, which come before the others.
const LONG_LISTS = new Set([
  'CreateTopicsResponseTopics.configs',
  'DescribeLogDirsResponseResults.topics',
  'ElectLeadersResponse.replicaElectionResults',
  'ListConfigResourcesResponse.configResources',
  'MetadataResponse.topics',
]);

const PRIMITIVES: Record<string, { type: string; zero: string }> = {
  bool: { type: 'boolean', zero: 'false' },
  bigint: { type: 'bigint', zero: '0n' },
  string: { type: 'string', zero: "''" },
  uuid: { type: 'string', zero: 'ZERO_UUID' },
  bytes: { type: 'Buffer', zero: 'NO_BYTES' },
  records: { type: 'Buffer', zero: 'NO_BYTES' },
};
const NUMBER = { type: 'number', zero: '0' };

const capital = (text: string) => text[0].toUpperCase() + text.slice(1);

/** The source text that reads, writes and types one field. */
function describe(field: Field, owner: string, message: Message) {
  const within = ([low, high]: Versions) =>
    [low > 0 && `v >= ${low}`, high < message.versions[1] && `v <= ${high}`].filter(Boolean).join(' && ') || 'true';
  const kind = EXACT_FIELDS.test(`${owner}.${field.name}`) ? 'bigint' : field.type;
  const struct = field.fields && owner + capital(field.name);
  const primitive = PRIMITIVES[kind] ?? NUMBER;
  const readOne = struct ? `read${struct}(r, v)` : `r.${kind}()`;
  const method = kind === 'int16' && /^(errorCode|partitionErrorCode)$/.test(field.name) ? 'errorCode' : kind;
  const writeOne = (value: string) => (struct ? `write${struct}(w, ${value}, v)` : `w.${method}(${value})`);

  let zero = field.array ? '[]' : struct ? `empty${struct}()` : primitive.zero;
  if (field.default === 'null') zero = 'null';
  else if (field.default && kind === 'string') zero = JSON.stringify(field.default);
  else if (field.default) zero = field.default.toLowerCase() + (kind === 'bigint' ? 'n' : '');

  const nullable = field.nullable && within(field.nullable);
  const encoded = LONG_LISTS.has(`${owner}.${field.name}`) && `encoded${capital(field.name)}`;
  let read = readOne;
  let write = `${writeOne('x')};`;
  if (field.array) {
    read = `r.array(${struct ? `read${struct}` : `(r) => ${readOne}`}, v)`;
    const ahead = encoded ? ` + (m.${encoded}?.length ?? 0)); m.${encoded}?.writeTo(w)` : ')';
    write = `w.length(x.length${ahead}; for (const each of x) ${writeOne('each')};`;
  } else if (struct && nullable) {
    read = `(r.int8(), ${readOne})`;
    write = `w.int8(1); ${write}`;
  }
  if (nullable) {
    const width = field.array ? 4 : struct ? 1 : kind === 'string' ? 2 : 4;
    read = `(${nullable} && r.takeNull(${width}) ? null : ${read})`;
    write = `if (x === null) w.null(${width}, ${nullable}); else { ${write} }`;
  }
  const type = (struct ?? primitive.type) + (field.array ? '[]' : '') + (nullable ? ' | null' : '');
  let input = struct ? `${struct}Input` : kind === 'records' ? 'Buffer | readonly Buffer[]' : primitive.type;
  input = (field.array ? `readonly ${input}[]` : input) + (nullable ? ' | null' : '');
  return { ...field, present: within(field.versions), struct, zero, read, write, type, input, encoded };
}

/** Emits the types, reader and writer of a struct and of the structs inside it. */
export function emitStruct(name: string, fields: Field[], message: Message): string {
  const all = fields.map((field) => describe(field, name, message));
  const plain = all.filter(({ tag }) => tag === undefined);
  const tagged = all.filter(({ tag }) => tag !== undefined).sort((a, b) => a.tag! - b.tag!);
  const flexible = message.firstFlexible < OPEN_END;
  const initial = (f: (typeof all)[number]) =>
    f.tag !== undefined ? f.zero : f.present === 'true' ? f.read : `${f.present} ? ${f.read} : ${f.zero}`;
  const readTags = tagged.map((f) => `if (tag === ${f.tag} && ${f.present}) m.${f.name} = ${f.read};`);
  const writeTags = tagged.map(
    (f) => `if (${f.present} && m.${f.name} !== undefined && !isDeepStrictEqual(m.${f.name}, ${f.zero})) {
    const x = m.${f.name};
    (tags ??= []).push([${f.tag}, (w) => { ${f.write} }]);
  }`,
  );
  const long = all.filter(({ encoded }) => encoded);
  const itemCodecs = long.map(
    ({ struct }) =>
      `export const ${struct}Item: ItemCodec<${struct}Input> = { firstFlexible: ${message.firstFlexible}, write: write${struct} };\n`,
  );
  const encodedInputs = long.map((f) => ` ${f.encoded}?: EncodedList<${f.struct}Input>;`);
  return `${all.map((f) => (f.struct ? emitStruct(f.struct, f.fields!, message) : '')).join('')}
${itemCodecs.join('')}export interface ${name} { ${all.map((f) => `${f.name}: ${f.type};`).join(' ')} }
export interface ${name}Input { ${all.map((f) => `${f.name}?: ${f.input};`).join(' ')}${encodedInputs.join('')} }
function empty${name}(): ${name} {
  return { ${all.map((f) => `${f.name}: ${f.zero}`).join(', ')} };
}
function read${name}(r: Reader, v: number): ${name} {
  const m: ${name} = {
    ${all.map((f) => `${f.name}: ${initial(f)},`).join('\n    ')}
  };
  ${!flexible ? '' : tagged.length ? `if (r.hasTags()) r.tags((tag, r) => { ${readTags.join(' ')} });` : 'if (r.hasTags()) r.tags();'}
  return m;
}
function write${name}(w: Writer, m: ${name}Input, v: number): void {
  ${plain.map((f) => `if (${f.present}) { const x = m.${f.name} === undefined ? ${f.zero} : m.${f.name}; ${f.write} }`).join('\n  ')}
  ${tagged.length ? `let tags: Tag[] | undefined;\n  ${writeTags.join('\n  ')}\n  w.tags(tags);` : flexible ? 'w.tags();' : ''}
}
`;
}
