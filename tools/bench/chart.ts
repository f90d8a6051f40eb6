// Draws Varve's speed over stock Kafka's as SVG: a bar for each load, on a logarithmic scale, with its target.
import { LOADS } from './loads/index.ts';
import { ratioOf, type Result } from './tables.ts';

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 210, 60, 56, 18];
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16];
const Colour = { met: '#2a7f62', ahead: '#d9a441', behind: '#c0453a', ink: '#222', grid: '#ddd' };

function xOf(ratio: number): number {
  const [low, high] = [TICKS[0]!, TICKS.at(-1)!];
  const share = Math.log(Math.min(Math.max(ratio, low), high) / low) / Math.log(high / low);
  return Math.round(LEFT + share * (WIDTH - LEFT - RIGHT));
}

const text = (x: number, y: number, anchor: string, words: string) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;
const line = (x: number, top: number, height: number, colour: string) =>
  `<path d="M${x} ${top}v${height}" stroke="${colour}"/>`;

export function drawChart(results: readonly Result[]): string {
  const bars = LOADS.flatMap(({ name, target }) => {
    const ratio = ratioOf(results, name, 'varve', 'kafka');
    return ratio && target ? [{ name, ratio, target }] : [];
  });
  const height = TOP + bars.length * ROW + 10;
  const grid = TICKS.flatMap((tick) => [
    line(xOf(tick), TOP - 4, height - TOP, tick === 1 ? Colour.ink : Colour.grid),
    text(xOf(tick), TOP - 10, 'middle', `${tick}×`),
  ]);
  const rows = bars.flatMap(({ name, ratio, target }, index) => {
    const y = TOP + index * ROW;
    const [from, to] = [xOf(Math.min(ratio, 1)), xOf(Math.max(ratio, 1))];
    const colour = ratio >= target ? Colour.met : ratio >= 1 ? Colour.ahead : Colour.behind;
    return [
      text(LEFT - 10, y + 12, 'end', name),
      `<rect x="${from}" y="${y + 2}" width="${to - from}" height="${ROW - 5}" fill="${colour}"/>`,
      line(xOf(target), y, ROW - 1, Colour.ink),
      text(Math.max(to, xOf(target)) + 6, y + 12, 'start', ratio.toFixed(2)),
    ];
  });
  const title =
    "Varve's speed over stock Kafka's. A tick marks the target: green meets it, amber is short, red is slower.";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12" fill="${Colour.ink}">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    ...[text(WIDTH / 2, 20, 'middle', title), ...grid, ...rows, '</svg>\n'],
  ].join('\n');
}
