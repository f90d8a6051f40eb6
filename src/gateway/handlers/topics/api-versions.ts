import { ErrorCode } from '../../../protocol/errors.ts';
import { ApiVersions, type ApiVersionsRequest } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Node } from '../../handler.ts';

const SOFTWARE_LABEL = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;

/** Lists no feature flags: each of Kafka's would turn on a protocol that is not served. */
export const apiVersions = defineHandler(ApiVersions, [0, 5], (request, { handlers, node }, { version }) => {
  const errorCode = version >= 3 ? checkClient(request, node) : ErrorCode.NONE;
  if (errorCode !== ErrorCode.NONE) return { errorCode };
  const apiKeys = handlers.map(({ api, versions }) => ({
    apiKey: api.key,
    minVersion: versions[0],
    maxVersion: versions[1],
  }));
  return { apiKeys: apiKeys.sort((a, b) => a.apiKey - b.apiKey) };
});

function checkClient(request: ApiVersionsRequest, node: Node): ErrorCode {
  const { clientSoftwareName, clientSoftwareVersion, clusterId, nodeId } = request;
  if (!SOFTWARE_LABEL.test(clientSoftwareName) || !SOFTWARE_LABEL.test(clientSoftwareVersion)) {
    return ErrorCode.INVALID_REQUEST;
  }
  // A client may say whom it meant to reach, by both ids or by neither.
  if ((clusterId === null) !== (nodeId === -1)) return ErrorCode.INVALID_REQUEST;
  const isMisdirected = clusterId !== null && (clusterId !== node.clusterId || nodeId !== node.id);
  return isMisdirected ? ErrorCode.REBOOTSTRAP_REQUIRED : ErrorCode.NONE;
}
