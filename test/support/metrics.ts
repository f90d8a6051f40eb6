/** One scrape, as a map from `name` or `name{labels}` to its value. */
export async function metricsOf({ adminUrl }: { adminUrl: string }): Promise<Record<string, number>> {
  return parseMetrics(await (await fetch(`${adminUrl}/metrics`)).text());
}

export function parseMetrics(text: string): Record<string, number> {
  const lines = text.split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
}
