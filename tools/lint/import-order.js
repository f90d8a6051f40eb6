// An ESLint rule: each folder or file at the top of src/ imports only from its own layer, and from those before it.
import { dirname, relative, resolve, sep } from 'node:path';

const IMPORTS = 'ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, ImportExpression, TSImportType';

/** Of a computed name, the fixed start. */
function pathOf(source) {
  return source?.type === 'TemplateLiteral' ? source.quasis[0].value.cooked : source?.value;
}

/** A layer is a name in the folder `root`, or a list of names that may import each other. */
export function importOrder(root, layers) {
  const ranks = new Map(layers.flatMap((layer, rank) => [layer].flat().map((name) => [name, rank])));
  const partOf = (path) => relative(root, path).split(sep)[0];
  return {
    meta: {
      messages: {
        later: 'src/{{own}} may not import src/{{part}}, which comes after it. Declare an interface, or move the code.',
        unlisted: 'src/{{part}} has no place in the order of imports. Give it one in eslint.config.js.',
      },
    },
    create({ filename, report }) {
      const own = partOf(filename);
      if (!ranks.has(own)) return { Program: (node) => report({ node, messageId: 'unlisted', data: { part: own } }) };
      return {
        [IMPORTS](node) {
          const path = pathOf(node.source);
          if (!path?.startsWith('.')) return;
          const part = partOf(resolve(dirname(filename), path));
          if (!ranks.has(part)) report({ node, messageId: 'unlisted', data: { part } });
          else if (ranks.get(part) > ranks.get(own)) report({ node, messageId: 'later', data: { own, part } });
        },
      };
    },
  };
}
