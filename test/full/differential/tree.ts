// Walks decoded messages.

export type Node = Record<string, unknown>;

export function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && !Buffer.isBuffer(value) && !Array.isArray(value);
}

/** A copy in which `change` has seen every leaf, with the name of its field. */
export function mapLeaves<Tree>(tree: Tree, change: (leaf: unknown, field: string) => unknown, field = ''): Tree {
  if (Array.isArray(tree)) return tree.map((item) => mapLeaves(item, change, field)) as Tree;
  if (!isNode(tree)) return change(tree, field) as Tree;
  return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, mapLeaves(value, change, key)])) as Tree;
}

export function errorCodesIn(reply: unknown): number[] {
  const codes: number[] = [];
  mapLeaves(reply, (leaf, field) => /errorCode$/i.test(field) && leaf !== 0 && codes.push(leaf as number));
  return codes;
}

export function show(tree: unknown): string {
  const plain = (leaf: unknown) =>
    Buffer.isBuffer(leaf) ? `0x${leaf.toString('hex', 0, 200)}` : typeof leaf === 'bigint' ? `${leaf}` : leaf;
  return JSON.stringify(mapLeaves(tree, plain)) ?? 'nothing';
}

/** A line for each place where the two differ. */
export function* disagreements(kafka: unknown, varve: unknown, path = 'reply'): Generator<string> {
  if (show(kafka) === show(varve)) return;
  if (Array.isArray(kafka) && Array.isArray(varve)) {
    if (kafka.length === varve.length) {
      for (const [at, item] of kafka.entries()) yield* disagreements(item, varve[at], `${path}[${item?.name ?? at}]`);
      return;
    }
    const only = (these: unknown[], those: unknown[]) => these.filter((a) => those.every((b) => show(a) !== show(b)));
    const [a, b] = [only(kafka, varve), only(varve, kafka)].map(show);
    yield `${path}: Kafka has ${kafka.length}, with ${a}, and Varve has ${varve.length}, with ${b}`;
  } else if (isNode(kafka) && isNode(varve) && 'connection' in kafka === 'connection' in varve) {
    for (const key of Object.keys({ ...kafka, ...varve }))
      yield* disagreements(kafka[key], varve[key], `${path}.${key}`);
  } else {
    yield `${path}: Kafka ${show(kafka)}, Varve ${show(varve)}`;
  }
}
