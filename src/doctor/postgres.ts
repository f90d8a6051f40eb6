// The catalog of a cluster. Nothing is created, migrated or locked.
import { archiveProgress, unknownManifest } from '../catalog/queries/manifest.ts';
import { readMeta } from '../catalog/meta.ts';
import { explain } from '../catalog/postgres/explain.ts';
import { configure, readVersion } from '../catalog/postgres/prepare.ts';
import { Session } from '../catalog/postgres/session.ts';
import { parseTarget, withoutPassword } from '../catalog/postgres/url.ts';
import { CATALOG_VERSION } from '../catalog/schema.ts';
import { VarveError } from '../system/errors.ts';
import { formatCount } from '../system/format.ts';
import type { Teardown } from '../system/teardown.ts';
import { viewOfNothing, type CatalogView } from './catalog-view.ts';
import { fail, warning, type Checkup, type Verdict } from './checkup.ts';
import { formatMs, medianMs } from './measure.ts';

const TESTED_VERSION = 15;
/** Three lanes, and one more for the steward's checkpoints. */
const GATEWAY_CONNECTIONS = 4;
const SLOW_TRIP_MS = 20;

const RISKS = {
  full_page_writes: 'a power cut can damage the database, unless its file system never tears a page',
  autovacuum: "the journal's table grows without end",
};

interface Facts extends Record<keyof typeof RISKS, string> {
  version: number;
  freeConnections: number;
  hasSchema: boolean;
  mayCreate: boolean;
  /** Tables of the schema that this role may not migrate. */
  foreignTables: number;
}

const FACTS = `select current_setting('server_version_num')::int / 10000 as version,
  current_setting('full_page_writes') as full_page_writes, current_setting('autovacuum') as autovacuum,
  current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int + 1
    - (select count(*)::int from pg_stat_activity where datname is not null) as "freeConnections",
  to_regnamespace('varve') is not null as "hasSchema",
  case when to_regnamespace('varve') is null then has_database_privilege(current_database(), 'create')
    else has_schema_privilege('varve', 'create') and has_schema_privilege('varve', 'usage') end as "mayCreate",
  (select count(*)::int from pg_tables where schemaname = 'varve' and not pg_has_role(tableowner, 'usage'))
    as "foreignTables"`;

function judgeVersion({ version }: Facts): string | Verdict {
  if (version >= TESTED_VERSION) return `PostgreSQL ${version}.`;
  return warning(`PostgreSQL ${version} is older than ${TESTED_VERSION}, on which Varve is tested. Upgrade it.`);
}

function judgeRights({ hasSchema, mayCreate, foreignTables }: Facts): string {
  const cure = 'Make it the owner of the database, or of the schema "varve" and its tables.';
  if (!mayCreate) fail(`This role may not create ${hasSchema ? 'tables in ' : ''}the schema "varve". ${cure}`);
  if (foreignTables > 0) fail(`Another role owns the catalog's tables. Give all gateways the same role in --catalog.`);
  return hasSchema ? 'This role may write the schema "varve".' : 'This role may create the schema "varve".';
}

function judgeConnections({ freeConnections }: Facts): string | Verdict {
  const found = `There is room for ${formatCount(Math.max(freeConnections, 0), 'more connection')}`;
  if (freeConnections >= GATEWAY_CONNECTIONS) return `${found}.`;
  return warning(`${found}, and a new gateway takes ${GATEWAY_CONNECTIONS}. Raise max_connections.`);
}

function judgeSettings(facts: Facts): string | Verdict {
  const risks = Object.entries(RISKS)
    .filter(([name]) => facts[name as keyof typeof RISKS] === 'off')
    .map(([name, risk]) => `${name} is off, so ${risk}. Set ${name} = on.`);
  return risks.length > 0
    ? warning(risks.join(' '))
    : 'It is a UTF8 primary, with fsync, full_page_writes and autovacuum on.';
}

async function viewOf({ db }: Session, blank: CatalogView, version: number): Promise<CatalogView> {
  const state = { ...blank.state };
  for (const name of ['clusterId', 'archive', 'restore'] as const)
    Object.assign(state, { [name]: await readMeta(db, name) });
  if (state.restore === 'unfinished') fail('The restore into this database did not finish. Run "varve restore" again.');
  if (!state.archive) return blank;
  const queries: CatalogView['queries'] = {
    archiveProgress: () => archiveProgress(db),
    unknownManifest: (...args) => unknownManifest(db, ...args),
  };
  return { state, isNew: false, queries: version === CATALOG_VERSION ? queries : undefined };
}

export async function checkPostgres(
  checkup: Checkup,
  url: string,
  teardown: Teardown,
): Promise<CatalogView | undefined> {
  const part = checkup.part('catalog', "Check --catalog, and the server's health and log.");
  const name = withoutPassword(url);
  const check = (label: string, probe: () => Promise<string | Verdict>): Promise<boolean> =>
    part.check(label, () => probe().catch((error: unknown) => Promise.reject(explain(error, name, false) as Error)));
  let session!: Session;
  let facts!: Facts;
  let hasTables = false;
  let view: CatalogView | undefined;

  const isReachable = await check('reachable', async () => {
    session = await Session.open(parseTarget(url));
    teardown.add(() => session.close());
    facts = (await session.query<Facts>(FACTS)).rows[0]!;
    const tripMs = await medianMs(() => session.query('select'));
    const found = `${name} answers in ${formatMs(tripMs)}`;
    return tripMs < SLOW_TRIP_MS ? `${found}.` : warning(`${found}, and each write waits for it. Move it nearer.`);
  });
  if (!isReachable)
    return void part.skip('There is no connection.', 'version', 'connections', 'rights', 'settings', 'format');
  await part.check('version', () => judgeVersion(facts));
  await part.check('connections', () => judgeConnections(facts));
  if (!(await part.check('rights', () => judgeRights(facts))))
    return void part.skip('Rights are lacking.', 'settings', 'format');
  const isFit = await check('settings', async () => {
    ({ hasTables } = await configure(
      session,
      {},
      (problem) => new VarveError('usage', `Cannot use ${name}: ${problem}`),
    ));
    await session.query('set default_transaction_read_only = on');
    return judgeSettings(facts);
  });
  if (!isFit) return void part.skip('The server is not fit.', 'format');
  await check('format', async () => {
    const blank = await viewOfNothing(teardown);
    const version = hasTables ? await readVersion(session) : 0;
    view = hasTables ? await viewOf(session, blank, version) : blank;
    if (!hasTables) return 'The database is empty. The first gateway makes the tables.';
    return `It has format ${version}${version < CATALOG_VERSION ? `, which a start raises to ${CATALOG_VERSION}` : ''}.`;
  });
  return view;
}
