// The intended differences that show only with ACLs on.
import type { Api } from '../../../../src/protocol/codec.ts';
import { ErrorCode, errorName } from '../../../../src/protocol/errors.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import { differ, twins, type Difference } from '../allowance.ts';
import { isNode, mapLeaves } from '../tree.ts';

const { TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_ID } = ErrorCode;
const BY_ID = 'A denied topic that is named by id';
const LISTINGS = 'Listings for a user with rights on the cluster';

export const isDenial = (code: number) => errorName(code).endsWith('AUTHORIZATION_FAILED');

/** Each part of a reply that is about one topic. */
function topicsIn(tree: unknown): Record<string, unknown>[] {
  if (Array.isArray(tree)) return tree.flatMap(topicsIn);
  if (!isNode(tree)) return [];
  return 'topicId' in tree ? [tree] : Object.values(tree).flatMap(topicsIn);
}

function byId(api: Api, firstVersion: number) {
  return differ(BY_ID, api, {
    reconcile({ version, kafka, varve }) {
      if (version < firstVersion) return;
      const isUnknown = (topic: object) =>
        JSON.stringify(mapLeaves(topic, String)).includes(`"errorCode":"${UNKNOWN_TOPIC_ID}"`);
      const hidden = new Set(
        topicsIn(varve)
          .filter(isUnknown)
          .map(({ topicId }) => topicId),
      );
      for (const topic of topicsIn(kafka).filter(({ topicId }) => hidden.has(topicId))) {
        const unknown = (leaf: unknown, field: string) =>
          field === 'errorCode' && leaf === TOPIC_AUTHORIZATION_FAILED ? UNKNOWN_TOPIC_ID : leaf;
        Object.assign(topic, mapLeaves(topic, unknown));
      }
    },
  });
}

export const aclDifferences: Difference[] = [
  ...[byId(api.Produce, 13), byId(api.Fetch, 13), byId(api.Metadata, 12), byId(api.DeleteTopics, 6)],
  ...[byId(api.OffsetCommit, 10), byId(api.OffsetFetch, 10), byId(api.TxnOffsetCommit, 6)],
  differ(BY_ID, api.DeleteTopics, {
    reconcile({ kafka, varve }) {
      // Kafka names a topic that may be described but not deleted.
      for (const each of kafka.responses) {
        const twin = varve.responses.find(({ topicId, name }) => topicId === each.topicId && name === null);
        if (twin && each.errorCode === TOPIC_AUTHORIZATION_FAILED) each.name = null;
      }
    },
  }),
  ...[api.AlterConfigs, api.IncrementalAlterConfigs].map((each: Api<unknown, unknown, api.AlterConfigsResponse>) =>
    differ('A change of configs that is both malformed and denied', each, {
      reconcile({ kafka, varve }) {
        for (const [a, b] of twins(kafka.responses, varve.responses, 'resourceType', 'resourceName')) {
          if (a.errorCode === ErrorCode.INVALID_REQUEST && isDenial(b.errorCode)) a.errorCode = b.errorCode;
        }
      },
    }),
  ),
  differ('A denied DescribeUserScramCredentials', api.DescribeUserScramCredentials, {
    askKafka: ({ request }) => ({ request: { users: request.users ?? [] } }),
    reconcile({ varve }) {
      if (isDenial(varve.errorCode)) for (const result of varve.results) result.user = '';
    },
  }),
  differ(LISTINGS, api.DescribeLogDirs, {
    reconcile({ kafka, varve }) {
      const shown = varve.results.flatMap(({ topics }) => topics.map(({ name }) => name));
      for (const result of kafka.results) result.topics = result.topics.filter(({ name }) => shown.includes(name));
    },
  }),
  differ(LISTINGS, api.ListConfigResources, {
    reconcile({ kafka, varve }) {
      const shown = varve.configResources.map(({ resourceName }) => resourceName);
      kafka.configResources = kafka.configResources.filter(
        ({ resourceType, resourceName }) => resourceType !== 2 || shown.includes(resourceName),
      );
    },
  }),
];
