import type { VNode } from 'preact';

/** A topic may have 100,000, which no list can offer. */
const MOST_LISTED = 200;

interface PartitionFieldProps {
  count: number;
  /** Empty for all. */
  value: string;
  offersAll?: boolean;
  onChange: (value: string) => void;
}

export function PartitionField({ count, value, offersAll, onChange }: PartitionFieldProps): VNode {
  const change = (event: Event): void => onChange((event.target as HTMLInputElement).value);
  return (
    <label>
      Partition
      {count > MOST_LISTED ? (
        <input
          key={value}
          type="number"
          min={0}
          max={count - 1}
          placeholder={offersAll ? 'All' : undefined}
          defaultValue={value}
          onChange={change}
        />
      ) : (
        <select value={value} onChange={change}>
          {offersAll && <option value="">All</option>}
          {Array.from({ length: count }, (_, partition) => (
            <option value={partition}>{partition}</option>
          ))}
        </select>
      )}
    </label>
  );
}
