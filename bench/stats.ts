export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Measures each in turn, round after round, so that a slow spell of the machine falls on all alike. */
export async function sideBySide<Name extends string>(
  rounds: number,
  measures: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => Promise<number>>(measures).map(([name, measure]) => ({
    name,
    measure,
    values: [] as number[],
  }));
  for (let round = 0; round < rounds; round++)
    for (const { measure, values } of entries) values.push(await measure());
  return Object.fromEntries(entries.map(({ name, values }) => [name, median(values)])) as Record<
    Name,
    number
  >;
}
