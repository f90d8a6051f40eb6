// Kafka's feature levels tell a client which protocols to use. Here they follow from what is served, and never change.
import { ErrorCode } from '../../../protocol/errors.ts';
import { ConsumerGroupHeartbeat, EndTxn, UpdateFeatures } from '../../../protocol/generated/messages.ts';
import { excerpt } from '../../../system/format.ts';
import { defineHandler, type Handler } from '../../handler.ts';

/** That of Kafka 4.4. Some tools tell a cluster's release by it. */
const METADATA_VERSION = 33;
/** Upgrade, safe downgrade and unsafe downgrade. */
const UPGRADE_TYPES = [1, 2, 3];

export function featureLevels(handlers: readonly Handler[]): Map<string, number> {
  const serves = ({ key }: { key: number }, version: number): boolean =>
    handlers.some(({ api, versions }) => api.key === key && versions[1] >= version);
  const levels = new Map([['metadata.version', METADATA_VERSION]]);
  if (serves(ConsumerGroupHeartbeat, 0)) levels.set('group.version', 1);
  if (serves(EndTxn, 5)) levels.set('transaction.version', 2);
  return levels;
}

/** Succeeds only in asking for the levels that are in force. As in Kafka, one bad update fails them all. */
export const updateFeatures = defineHandler(UpdateFeatures, [0, 2], ({ featureUpdates }, { handlers }) => {
  const levels = featureLevels(handlers);
  for (const { feature, maxVersionLevel, upgradeType } of featureUpdates) {
    const level = levels.get(feature);
    if (level === maxVersionLevel && UPGRADE_TYPES.includes(upgradeType)) continue;
    const errorMessage =
      level === undefined
        ? `There is no feature ${excerpt(feature)}.`
        : level === maxVersionLevel
          ? `There is no upgrade type ${upgradeType}.`
          : `${feature} is fixed at level ${level}.`;
    return { errorCode: ErrorCode.INVALID_UPDATE_VERSION, errorMessage };
  }
  const features = new Set(featureUpdates.map(({ feature }) => feature));
  return { errorMessage: null, results: Array.from(features, (feature) => ({ feature, errorMessage: 'NONE' })) };
});
