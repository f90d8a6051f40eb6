import pg from 'pg';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';

const TLS_CURE = 'Check sslmode and sslrootcert in the URL against the certificate and the ssl setting of the server.';

/** What a person has to change, by SQLSTATE or by the client's message. */
const CURES: [RegExp, string][] = [
  [/^28P01|password must be a/, 'Check the user and the password, in the URL or in PGUSER and PGPASSWORD.'],
  [/^28000/, "Check the user, sslmode, and the server's pg_hba.conf."],
  [/^3D000/, 'Create the database, or name another in the URL.'],
  [/^42501/, 'Make this user the owner of the database, or grant it CONNECT there and all of the schema "varve".'],
  [/^25006/, 'Name the primary server, and a database that takes writes.'],
  [/^ENOTFOUND/, "Check the host's name in the URL."],
  [/^\w*(CERT|SSL|TLS|UNABLE_TO)|support SSL/, TLS_CURE],
];
/** The connection, a rollback, resources, a lock, an operator, the system, and a session that sat on a transaction. */
const PASSING_STATES = /^(08|40|53|55P03|57|58|25P03)/;

/** The connection has failed, so whether its last statement took effect is unknown. */
export class ConnectionLost extends Error {}

/** Once a server has worked, a failover or an operator may put it right, so nothing is the caller's mistake. */
export function explain(error: unknown, server: string, hasWorked: boolean): unknown {
  if (error instanceof VarveError) return error;
  const cause = error instanceof ConnectionLost ? (error.cause ?? error) : error;
  const code = systemCode(cause) ?? '';
  const reason = (messageOf(cause) || code).replace(/\.$/, '');
  const isFromServer = cause instanceof pg.DatabaseError;
  if (!isFromServer && !(error instanceof ConnectionLost)) return error;
  const cure = CURES.find(([pattern]) => pattern.test(`${code} ${reason}`))?.[1];
  if (cure) return new VarveError(hasWorked ? 'unavailable' : 'usage', `Cannot use ${server}: ${reason}. ${cure}`);
  if (!(error instanceof ConnectionLost) && !PASSING_STATES.test(code)) return error;
  const check = isFromServer ? "See the server's log." : 'Check that PostgreSQL runs there and can be reached.';
  return new VarveError('unavailable', `The catalog ${server} is unavailable: ${reason}. ${check}`);
}
