import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import type { Acl } from '../../../security/acls/acl.ts';
import type { Failures } from '../../../security/acls/acls.ts';
import type { AclFilter } from '../../../security/acls/filter.ts';
import { defineHandler } from '../../handler.ts';
import * as refuse from '../../refusals.ts';
import { giveWay, TURN_MS } from '../../turn.ts';
import { refused, type Outcome } from '../outcome.ts';

/** Each filter is tried on every ACL. */
const MAX_FILTERS = 10_000;
/** As in Kafka. */
export const MAX_CHANGES = 10_000;

/** As a Kafka without an authorizer answers, which tools such as MirrorMaker know how to carry on from. */
const DISABLED = { errorCode: ErrorCode.SECURITY_DISABLED, errorMessage: 'This broker has no ACLs: sign-in is off.' };
const TOO_MANY = {
  errorCode: ErrorCode.POLICY_VIOLATION,
  errorMessage: `One request may have at most ${MAX_FILTERS} filters, and add or remove at most ${MAX_CHANGES} ACLs.`,
};

function filterOf(asked: api.DescribeAclsRequest): AclFilter {
  return {
    ...{ principal: asked.principalFilter, host: asked.hostFilter, resourceName: asked.resourceNameFilter },
    ...{ resourceType: asked.resourceTypeFilter, patternType: asked.patternTypeFilter },
    ...{ operation: asked.operation, permissionType: asked.permissionType },
  };
}

function outcomeOf(acl: Acl, failures: Failures): Outcome {
  return failures.has(acl) ? refused(failures.get(acl)) : { errorMessage: null };
}

export const describeAcls = defineHandler(api.DescribeAcls, [0, 3], (request, { security }) => {
  if (!security.access.isEnforced) return DISABLED;
  const resources = new Map<string, Acl & { acls: Acl[] }>();
  try {
    for (const acl of security.acls.find(filterOf(request))) {
      const key = `${acl.resourceType} ${acl.patternType} ${acl.resourceName}`;
      if (!resources.get(key)?.acls.push(acl)) resources.set(key, { ...acl, acls: [acl] });
    }
  } catch (error) {
    return refused(error);
  }
  return { errorMessage: null, resources: [...resources.values()] };
});

export const createAcls = defineHandler(api.CreateAcls, [0, 3], async (request, { security }) => {
  if (!security.access.isEnforced) return refuse.createAcls(request, DISABLED);
  if (request.creations.length > MAX_CHANGES) return refuse.createAcls(request, TOO_MANY);
  const acls = request.creations.map((creation) => ({ ...creation, patternType: creation.resourcePatternType }));
  const failures = await security.acls.add(acls);
  return { results: acls.map((acl) => outcomeOf(acl, failures)) };
});

export const deleteAcls = defineHandler(api.DeleteAcls, [0, 3], async (request, { security, clock }) => {
  if (!security.access.isEnforced) return refuse.deleteAcls(request, DISABLED);
  if (request.filters.length > MAX_FILTERS) return refuse.deleteAcls(request, TOO_MANY);
  const results: (Outcome & { matchingAcls: Acl[] })[] = [];
  let count = 0;
  let turnEndMs = clock.now() + TURN_MS;
  for (const filter of request.filters) {
    if (clock.now() > turnEndMs) turnEndMs = await giveWay(clock);
    try {
      results.push({ errorMessage: null, matchingAcls: security.acls.find(filterOf(filter)) });
    } catch (error) {
      results.push({ ...refused(error), matchingAcls: [] });
    }
    count += results.at(-1)!.matchingAcls.length;
    if (count > MAX_CHANGES) return refuse.deleteAcls(request, TOO_MANY);
  }
  const failures = await security.acls.remove(results.flatMap(({ matchingAcls }) => matchingAcls));
  return {
    filterResults: results.map((result) => ({
      ...result,
      matchingAcls: result.matchingAcls.map((acl) => ({ ...acl, ...outcomeOf(acl, failures) })),
    })),
  };
});
