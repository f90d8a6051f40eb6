import Sqlite from 'better-sqlite3';
import type { Catalog } from '../../../src/catalog/catalog.ts';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';

/** The real catalog on a database in memory, which outlives the processes that use it. */
export class Database {
  /** Runs before each commit that writes, and fails it by throwing. */
  beforeWrite: () => void = () => {};
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #catalog: Promise<Catalog> | undefined;

  constructor(image?: Buffer) {
    const sqlite = (this.#sqlite = new Sqlite(image ?? ':memory:'));
    const prepare = sqlite.prepare.bind(sqlite);
    const changeCount = prepare('select total_changes()').pluck();
    let countAtBegin: unknown;
    const hooks = {
      begin: () => (countAtBegin = changeCount.get()),
      commit: () => changeCount.get() === countAtBegin || this.beforeWrite(),
    };
    Object.assign(sqlite, {
      prepare(text: string) {
        const statement = prepare(text);
        return text in hooks ? { reader: false, run: () => (hooks[text](), statement.run()) } : statement;
      },
    });
  }

  catalog(path: string): Promise<Catalog> {
    return (this.#catalog ??= openSqliteCatalog(path, this.#sqlite));
  }

  prepare(text: string): Sqlite.Statement {
    return this.#sqlite.prepare(text);
  }

  copy(): Database {
    return new Database(this.#sqlite.serialize());
  }

  /** A look from outside, which takes no time. Returns the first column. */
  peek<Value>(query: string, ...parameters: unknown[]): Value[] {
    if (!this.#statements.has(query)) this.#statements.set(query, this.#sqlite.prepare(query).pluck());
    return this.#statements.get(query)!.all(...parameters) as Value[];
  }
}
