// Records, one a row. A row opens to show its record in full.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ShownRecord } from '../../records/replies.ts';
import { formatSize, formatTime } from '../lib/format.ts';
import { Detail } from './detail.tsx';
import { Line } from './shown.tsx';

interface ListProps {
  topic: string;
  showsPartition?: boolean;
  onOpen?: () => void;
}

function Row({ topic, record, showsPartition, onOpen }: ListProps & { record: ShownRecord }): VNode {
  const [isOpen, setOpen] = useState(false);
  const { partition, offset, timestamp, key, value } = record;

  function toggle(): void {
    if (!isOpen) onOpen?.();
    setOpen(!isOpen);
  }

  // The button is there for the keyboard: its click rises to the row.
  return (
    <>
      <tr class="record" onClick={toggle}>
        <td>
          <button class="link" aria-expanded={isOpen} aria-label={`Offset ${offset}`}>
            {offset}
          </button>
        </td>
        {showsPartition && <td class="number">{partition}</td>}
        <td class="muted">{formatTime(timestamp)}</td>
        <td class="key">
          <Line shown={key} />
        </td>
        <td class="value">
          <Line shown={value} />
        </td>
        <td class="number muted">{formatSize(value?.sizeBytes ?? 0)}</td>
      </tr>
      {isOpen && (
        <tr class="opened">
          <td colSpan={showsPartition ? 6 : 5}>
            <Detail topic={topic} record={record} />
          </td>
        </tr>
      )}
    </>
  );
}

export function RecordList({ records, ...shared }: ListProps & { records: ShownRecord[] }): VNode {
  return (
    <div class="scroll">
      <table class="records">
        <thead>
          <tr>
            <th scope="col">Offset</th>
            {shared.showsPartition && <th scope="col">Partition</th>}
            <th scope="col">Time (UTC)</th>
            <th scope="col">Key</th>
            <th scope="col">Value</th>
            <th scope="col" class="number">
              Size
            </th>
          </tr>
        </thead>
        <tbody>
          {records.map((record) => (
            <Row key={`${record.partition} ${record.offset}`} record={record} {...shared} />
          ))}
        </tbody>
      </table>
    </div>
  );
}
