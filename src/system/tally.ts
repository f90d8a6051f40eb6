/** Where damage was come upon. */
const FINDERS = ['read', 'upload', 'eviction', 'merge'] as const;
const REWRITES = ['compaction', 'merge'] as const;
export const STORE_CALLS = ['check', 'put', 'putFile', 'get', 'list', 'delete'] as const;

/** Counts by label. A series that first shows at 1 hides that event from `increase()`, so known labels start at 0. */
export class Counts<Label extends string> extends Map<Label, number> {
  constructor(labels: readonly Label[] = []) {
    super(labels.map((label) => [label, 0]));
  }

  add(label: Label, amount = 1): void {
    this.set(label, (this.get(label) ?? 0) + amount);
  }
}

/** What the background work has done and met. It travels with the ports, and so outlives a gateway's terms. */
export class Tally {
  readonly damage = new Counts(FINDERS);
  /** By the task's name. */
  readonly taskFailures = new Counts<string>();
  readonly rewrites = new Counts(REWRITES);
  readonly rewrittenBytes = new Counts(REWRITES);
  readonly archiveRequests = new Counts(STORE_CALLS);
  readonly archiveFailures = new Counts(STORE_CALLS);
  rejoinCount = 0;
}
