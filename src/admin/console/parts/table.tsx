import type { ComponentChildren, VNode } from 'preact';

export interface Column<Row> {
  title: string;
  /** `number` aligns right, `name` wraps if it is long, and `wide` takes the room that is left. */
  kind?: 'number' | 'name' | 'wide';
  /** A narrow window leaves it out. */
  isMinor?: boolean;
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  columns: Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
}

export function Table<Row>({ columns, rows, keyOf }: TableProps<Row>): VNode {
  const shown = columns.map((column) => ({
    ...column,
    classes: [column.kind, column.isMinor ? 'minor' : ''].join(' '),
  }));
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {shown.map(({ title, classes }) => (
              <th scope="col" class={classes}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {shown.map(({ kind, classes, cell }) => (
                <td class={classes}>{kind === 'name' ? <div>{cell(row)}</div> : cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
