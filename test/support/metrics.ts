/** One scrape, as a map from `name` or `name{labels}` to its value. */
export async function metricsOf({ adminUrl }: { adminUrl: string }): Promise<Record<string, number>> {
  const lines = (await (await fetch(`${adminUrl}/metrics`)).text()).split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
}
