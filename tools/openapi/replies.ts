// Part of the build: describes each admin route's reply from the type that its handler returns.
import { mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { REPLIES_FILE, type Replies } from '../../src/admin/openapi/replies.ts';
import { schemaOf } from './schema-of.ts';

const root = fileURLToPath(new URL('../../', import.meta.url));
const { config } = ts.readConfigFile(`${root}tsconfig.json`, ts.sys.readFile);
const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
const program = ts.createProgram([`${root}src/admin/routes/index.ts`], options);
const checker = program.getTypeChecker();

function callsIn(node: ts.Node, name: RegExp): ts.CallExpression[] {
  const found = ts.isCallExpression(node) && name.test(node.expression.getText()) ? [node] : [];
  node.forEachChild((child) => void found.push(...callsIn(child, name)));
  return found;
}

/** Of an array, an iterable or a generator. */
function itemType(items: ts.Expression): ts.Type {
  return checker.getTypeArguments(checker.getTypeAtLocation(items) as ts.TypeReference)[0];
}

function replyOf(handle: ts.Node): Replies[string] {
  const [lines] = callsIn(handle, /^send(List|Events)$/);
  if (lines) return { 'application/x-ndjson': { schema: schemaOf(checker, itemType(lines.arguments[1])) } };
  const [typed] = callsIn(handle, /reply\.type$/);
  if (typed) return { [ts.isStringLiteral(typed.arguments[0]) ? typed.arguments[0].text : 'text/plain']: {} };
  const returned = checker.getTypeAtLocation(handle).getCallSignatures()[0].getReturnType();
  return { 'application/json': { schema: schemaOf(checker, checker.getAwaitedType(returned)!) } };
}

const replies: Replies = {};
for (const file of program.getSourceFiles().filter(({ fileName }) => fileName.includes('/src/admin/routes/'))) {
  for (const call of callsIn(file, /^route$/)) {
    const { properties } = call.arguments[0] as ts.ObjectLiteralExpression;
    const named = (name: string) => properties.find((property) => property.name?.getText() === name)!;
    const textOf = (name: string) => ((named(name) as ts.PropertyAssignment).initializer as ts.StringLiteral).text;
    replies[`${textOf('method')} ${textOf('path')}`] = replyOf(named('handle'));
  }
}
mkdirSync(new URL('.', REPLIES_FILE), { recursive: true });
writeFileSync(REPLIES_FILE, JSON.stringify(replies));
