import { ErrorCode } from '../../../protocol/errors.ts';
import { DescribeCluster } from '../../../protocol/generated/messages.ts';
import { clusterFor } from '../../addresses.ts';
import { defineHandler } from '../../handler.ts';
import { CLUSTER_OPERATIONS } from '../operations.ts';

const EndpointType = { broker: 1, controller: 2 } as const;

export const describeCluster = defineHandler(DescribeCluster, [0, 2], (request, { node, log }, { session }) => {
  const { endpointType } = request;
  if (endpointType === EndpointType.controller) {
    return { errorCode: ErrorCode.MISMATCHED_ENDPOINT_TYPE, errorMessage: 'This is a broker, not a controller.' };
  }
  if (endpointType !== EndpointType.broker) {
    return {
      errorCode: ErrorCode.UNSUPPORTED_ENDPOINT_TYPE,
      errorMessage: `There is no endpoint type ${endpointType}.`,
    };
  }
  const { nodes, controllerId } = clusterFor(log.placement, session);
  return {
    clusterId: node.clusterId,
    controllerId,
    brokers: nodes.map(({ id, host, port }) => ({ brokerId: id, host, port })),
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? CLUSTER_OPERATIONS : undefined,
  };
});
