import { ListGroups } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { refused } from './refused.ts';

export const listGroups = defineHandler(ListGroups, [0, 5], (request, { groups }) => {
  const hasState = filter(request.statesFilter.map((state) => state.trim()));
  const hasType = filter(request.typesFilter);
  return groups
    .list()
    .then(
      (all) => ({ groups: all.filter((group) => hasState(group.groupState) && hasType(group.groupType)) }),
      refused,
    );
});

/** No names let everything through, and case does not count. */
function filter(names: readonly string[]): (name: string) => boolean {
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  return (name) => wanted.size === 0 || wanted.has(name.toLowerCase());
}
