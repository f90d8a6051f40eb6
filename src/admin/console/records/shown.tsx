// Keys, values and headers. Whatever they hold reaches the page only as text nodes.
import type { ComponentChildren, VNode } from 'preact';
import { indentJson } from '../../records/indent-json.ts';
import type { Shown } from '../../records/replies.ts';
import { visible } from '../lib/format.ts';

const LINE_CHARACTERS = 240;
/** Longer JSON goes without colours, which cost an element for each token. */
const MOST_COLOURED_CHARACTERS = 50_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*"?:?|-?\d[\d.eE+-]*|true|false|null)/;
const ROW_BYTES = 16;

function coloured(json: string): ComponentChildren {
  if (json.length > MOST_COLOURED_CHARACTERS) return json;
  return json.split(JSON_TOKEN).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const kind = piece.endsWith('":') ? 'name' : piece.startsWith('"') ? 'string' : 'literal';
    return <span class={`json-${kind}`}>{piece}</span>;
  });
}

const pairsOf = (hex: string): string[] => hex.match(/../g) ?? [];

function hexDump(hex: string): string {
  const rows = [];
  for (let at = 0; at * 2 < hex.length; at += ROW_BYTES) {
    const pairs = pairsOf(hex.slice(at * 2, (at + ROW_BYTES) * 2));
    const letters = String.fromCharCode(...pairs.map((pair) => parseInt(pair, 16))).replace(/[^ -~]/g, '.');
    rows.push(`${at.toString(16).padStart(8, '0')}  ${pairs.join(' ').padEnd(ROW_BYTES * 3)} ${letters}`);
  }
  return rows.join('\n');
}

/** The beginning, for a cell of a table. */
export function Line({ shown }: { shown: Shown | null }): VNode {
  if (!shown?.text) return <i class="muted">{shown ? 'empty' : 'null'}</i>;
  const start = shown.text.slice(0, LINE_CHARACTERS);
  if (shown.kind === 'binary') return <code class="muted">{pairsOf(start).join(' ')}</code>;
  return <code>{shown.kind === 'json' ? coloured(visible(start)) : visible(start)}</code>;
}

export function Whole({ shown }: { shown: Shown | null }): VNode {
  if (!shown?.text) return <Line shown={shown} />;
  const { kind, text, isCut } = shown;
  return (
    <pre class={kind} tabIndex={0}>
      {kind === 'binary' ? hexDump(text) : kind === 'json' ? coloured(indentJson(visible(text))) : visible(text)}
      {isCut && <span class="muted"> …</span>}
    </pre>
  );
}
