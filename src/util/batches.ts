/** Splits a list, in order, so that no batch of more than one passes a limit. */
export function batchesOf<T>(
  items: readonly T[],
  sizeOf: (item: T) => number,
  { chars, count = Number.POSITIVE_INFINITY }: { chars: number; count?: number },
): T[][] {
  const batches: T[][] = [];
  let used = 0;
  for (const item of items) {
    const size = sizeOf(item);
    const last = batches.at(-1);
    const fits = last && last.length < count && used + size <= chars;
    if (fits) last.push(item);
    else batches.push([item]);
    used = fits ? used + size : size;
  }
  return batches;
}
