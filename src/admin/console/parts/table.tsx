import type { ComponentChildren, VNode } from 'preact';

export interface Column<Row> {
  title: string;
  /** `number` aligns right, `name` wraps if it is long, and `wide` takes the room that is left. */
  kind?: 'number' | 'name' | 'wide';
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
}

export function Table<Row>({ columns, rows, keyOf }: TableProps<Row>): VNode {
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {shown.map(({ title, kind }) => (
              <th scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {shown.map(({ kind, cell }) => (
                <td class={kind}>{kind === 'name' ? <div>{cell(row)}</div> : cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
