// Turns a TypeScript type into the JSON Schema of what JSON.stringify makes of its values.
import ts from 'typescript';

type Schema = Record<string, unknown>;

const { TypeFlags: Flag } = ts;
const PRIMITIVES = [
  [Flag.StringLike, 'string'],
  [Flag.NumberLike, 'number'],
  [Flag.BooleanLike, 'boolean'],
  [Flag.Null, 'null'],
] as const;

function unionOf(schemas: Schema[]): Schema {
  const values = schemas.flatMap((schema) => (schema.enum as unknown[]) ?? []);
  const others = new Map(schemas.filter((schema) => !schema.enum).map((schema) => [JSON.stringify(schema), schema]));
  const isBoolean = values.length === 2 && values.every((value) => typeof value === 'boolean');
  const literals = values.length === 0 ? [] : [isBoolean ? { type: 'boolean' } : { enum: values }];
  const all = [...literals, ...others.values()];
  return all.length === 1 ? all[0] : { anyOf: all };
}

function objectOf(checker: ts.TypeChecker, type: ts.Type, inner: (type: ts.Type) => Schema): Schema {
  const properties: Record<string, Schema> = {};
  const required = [];
  for (const property of checker.getPropertiesOfType(type)) {
    const own = checker.getTypeOfSymbol(property);
    const kinds = own.isUnion() ? own.types : [own];
    if (kinds.every(({ flags }) => flags & Flag.Undefined)) continue;
    const description = ts.displayPartsToString(property.getDocumentationComment(checker)).replace(/\s+/g, ' ');
    properties[property.name] = { ...inner(own), ...(description && { description }) };
    if (!kinds.some(({ flags }) => flags & (Flag.Undefined | Flag.Unknown))) required.push(property.name);
  }
  const values = type.getStringIndexType();
  return { type: 'object', properties, required, ...(values && { additionalProperties: inner(values) }) };
}

/** A type that holds itself is left open at that place. */
export function schemaOf(checker: ts.TypeChecker, type: ts.Type, outer: ts.Type[] = []): Schema {
  if (outer.includes(type) || type.flags & (Flag.Any | Flag.Unknown)) return {};
  const inner = (each: ts.Type) => schemaOf(checker, each, [...outer, type]);
  if (type.isUnion()) return unionOf(type.types.filter(({ flags }) => !(flags & Flag.Undefined)).map(inner));
  if (type.isStringLiteral() || type.isNumberLiteral()) return { enum: [type.value] };
  if (type.flags & Flag.BooleanLiteral) return { enum: [checker.typeToString(type) === 'true'] };
  const primitive = PRIMITIVES.find(([flags]) => type.flags & flags);
  if (primitive) return { type: primitive[1] };
  if (checker.isArrayLikeType(type)) return { type: 'array', items: inner(type.getNumberIndexType()!) };
  return objectOf(checker, type, inner);
}
