import { z } from 'zod/v3';
import { principalOf } from '../../security/principal.ts';
import type { User, Users } from '../../security/users.ts';
import { VarveError } from '../../system/errors.ts';
import { excerpt } from '../../system/format.ts';
import { administrator, onCluster } from '../permission.ts';
import { route, type RouteCall } from '../route.ts';

const params = z.object({ name: z.string() });
const password = z.string();

const READ_ONLY = 'This broker is read-only. Change users through the broker that writes, and they follow from there.';

/** Answers with the user as the change leaves them. */
async function change(
  { services: { security, logger, isReadOnly }, caller }: RouteCall,
  name: string,
  what: string,
  edit: (users: Users) => Promise<void>,
): Promise<User> {
  if (isReadOnly) throw new VarveError('usage', READ_ONLY);
  await edit(security.users);
  logger.info({ by: caller.principal }, `The user ${excerpt(name)} ${what}`);
  return security.users.get(name) ?? { name, isAdministrator: false, credentials: [] };
}

function requireNew({ name, credentials }: User): void {
  if (credentials.length === 0) return;
  throw new VarveError('usage', `The user ${excerpt(name)} exists. "varve users passwd" changes the password.`);
}

function requireKnown({ name, credentials, isAdministrator }: User): void {
  if (credentials.length > 0 || isAdministrator) return;
  throw new VarveError('missing', `There is no user ${excerpt(name)}. "varve users list" shows who there is.`);
}

export const userRoutes = [
  route({
    method: 'GET',
    path: '/users',
    summary: 'List the users who have a password, and the administrators.',
    permission: onCluster('describe'),
    handle: ({ services }) => ({ users: services.security.users.list() }),
  }),
  route({
    method: 'POST',
    path: '/users',
    summary: 'Add a user with a password.',
    body: z.object({ name: z.string(), password, isAdministrator: z.boolean().optional() }).strict(),
    permission: administrator,
    handle(call) {
      const { name, password, isAdministrator } = call.body;
      const what = isAdministrator ? 'was added as an administrator' : 'was added';
      return change(call, name, what, (users) => users.setPassword(name, password, isAdministrator, requireNew));
    },
  }),
  route({
    method: 'PUT',
    path: '/users/:name/password',
    summary: "Change a user's password.",
    params,
    body: z.object({ password }).strict(),
    permission: {
      // A token runs out, and must not be traded for a password that does not.
      needs: 'an administrator, or that user signed in with the old password',
      allows: ({ isAdministrator, principal, by }, { params }) =>
        isAdministrator || (by === 'password' && principal === principalOf(params.name)),
    },
    handle: ({ params: { name }, body, ...call }) =>
      change(call, name, 'has a new password', (users) =>
        users.setPassword(name, body.password, undefined, requireKnown),
      ),
  }),
  route({
    method: 'PUT',
    path: '/users/:name/administrator',
    summary: 'Make a user an administrator, or an ordinary user again.',
    params,
    body: z.object({ isAdministrator: z.boolean() }).strict(),
    permission: administrator,
    handle: ({ params: { name }, body: { isAdministrator }, ...call }) =>
      change(call, name, `is ${isAdministrator ? 'now' : 'no longer'} an administrator`, (users) => {
        // A mistyped name must not look like a revocation.
        if (!isAdministrator) requireKnown(users.get(name) ?? { name, isAdministrator, credentials: [] });
        return users.setAdministrator(name, isAdministrator);
      }),
  }),
  route({
    method: 'DELETE',
    path: '/users/:name',
    summary: "Remove a user's password and administrator's rights.",
    params,
    permission: administrator,
    handle: ({ params: { name }, ...call }) =>
      change(call, name, 'was removed', (users) => users.remove(name, requireKnown)),
  }),
];
