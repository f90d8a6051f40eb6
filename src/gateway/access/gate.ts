import { ErrorCode } from '../../protocol/errors.ts';
import { CLUSTER, Operation, OPERATIONS_OF, permits, ResourceType, type Access } from '../../security/access.ts';
import { GATEWAY } from '../../security/session.ts';
import type { Call, Services } from '../handler.ts';
import { whyOr } from '../outage.ts';
import type { Why } from '../refusals.ts';

/** Why something is refused. Nothing lets it through. */
export type Verdict = Why | undefined;

function denial(errorCode: ErrorCode, resource: string): Why {
  return { errorCode, errorMessage: `The ACLs of ${resource} do not allow this.` };
}

export const DENIED: Readonly<Record<ResourceType, Why>> = {
  [ResourceType.topic]: denial(ErrorCode.TOPIC_AUTHORIZATION_FAILED, 'the topic'),
  [ResourceType.group]: denial(ErrorCode.GROUP_AUTHORIZATION_FAILED, 'the group'),
  [ResourceType.cluster]: denial(ErrorCode.CLUSTER_AUTHORIZATION_FAILED, 'the cluster'),
  [ResourceType.transactionalId]: denial(ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, 'the transactional id'),
};

const UNKNOWN_ID: Why = { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, errorMessage: 'No topic has this id.' };

/** What the client of one request may do. The methods that give a verdict log a denial, and the others do not. */
export class Gate {
  readonly services: Services;
  readonly call: Call;
  readonly #access: Access;

  constructor(services: Services, call: Call) {
    this.services = services;
    this.call = call;
    this.#access = services.security.access;
  }

  /** Whether the client is another gateway of this cluster. */
  get isPeer(): boolean {
    return this.call.session.principal === GATEWAY;
  }

  on(type: ResourceType, operation: Operation, name: string): Verdict {
    return this.#access.allows(this.call.session, operation, type, name) ? undefined : DENIED[type];
  }

  onCluster(operation: Operation): Verdict {
    return this.on(ResourceType.cluster, operation, CLUSTER);
  }

  onTopic(operation: Operation, name: string): Verdict {
    return this.on(ResourceType.topic, operation, name);
  }

  /**
   * Kafka tells a denied id from an unknown one. Here a topic that the client may not describe passes for unknown.
   * It waits only for a topic that is not in memory, and gives `outageCode` if the catalog is away.
   */
  onTopicId(operation: Operation, id: string, outageCode: ErrorCode): Verdict | Promise<Verdict> {
    const judge = (topic: { name: string } | undefined): Verdict => {
      if (!topic) return UNKNOWN_ID;
      const verdict = this.onTopic(operation, topic.name);
      return verdict && !this.sees(topic.name) ? UNKNOWN_ID : verdict;
    };
    const cached = this.services.topics.cachedById(id);
    if (cached) return judge(cached);
    return this.services.topics.byId(id).then(judge, (error: unknown) => whyOr(outageCode, error));
  }

  may(type: ResourceType, operation: Operation, name = CLUSTER): boolean {
    return permits(this.#access, this.call.session, operation, type, name);
  }

  sees(topic: string): boolean {
    return this.may(ResourceType.topic, Operation.describe, topic);
  }

  /** As the authorized operations of a reply. */
  operations(type: ResourceType, name: string): number {
    return this.#access.operations(this.call.session, type, name) & OPERATIONS_OF[type];
  }

  get clusterOperations(): number {
    return this.may(ResourceType.cluster, Operation.describe) ? this.operations(ResourceType.cluster, CLUSTER) : 0;
  }
}
