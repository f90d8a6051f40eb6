import { ErrorCode } from '../../../protocol/errors.ts';
import { ApiVersions, type ApiVersionsRequest } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Node } from '../../handler.ts';
import { featureLevels } from './features.ts';

const SOFTWARE_LABEL = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;
/** The Java client ignores features unless their epoch is at least 0. Raise it whenever a release changes a level. */
const FEATURES_EPOCH = 1;

export const apiVersions = defineHandler(ApiVersions, [0, 5], (request, { handlers, node }, { version }) => {
  const errorCode = version >= 3 ? checkClient(request, node) : ErrorCode.NONE;
  if (errorCode !== ErrorCode.NONE) return { errorCode };
  const apiKeys = handlers.map(({ api, versions }) => ({
    apiKey: api.key,
    minVersion: versions[0],
    maxVersion: versions[1],
  }));
  const levels = [...featureLevels(handlers)];
  return {
    apiKeys: apiKeys.sort((a, b) => a.apiKey - b.apiKey),
    supportedFeatures: levels.map(([name, level]) => ({ name, minVersion: level, maxVersion: level })),
    finalizedFeatures: levels.map(([name, level]) => ({ name, minVersionLevel: level, maxVersionLevel: level })),
    finalizedFeaturesEpoch: FEATURES_EPOCH,
  };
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
