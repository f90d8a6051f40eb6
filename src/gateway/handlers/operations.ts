// The authorized operations that the handlers report. While sign-in is on, the table of permissions narrows them.
import { OPERATIONS_OF, ResourceType } from '../../security/access.ts';

export const TOPIC_OPERATIONS = OPERATIONS_OF[ResourceType.topic];
export const CLUSTER_OPERATIONS = OPERATIONS_OF[ResourceType.cluster];
export const GROUP_OPERATIONS = OPERATIONS_OF[ResourceType.group];
