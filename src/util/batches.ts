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

/**
 * Gathers the items that are given in one turn of the microtask queue, and hands them to `flush` together.
 * Under load one reply from the store wakes many requests at once. With no load, nothing waits.
 * A Worker runs each request's microtasks apart, so no promise is shared between requests there.
 */
export function gathering<Item, Result>(
  flush: (items: Item[]) => Promise<Result>,
  max: number,
): (items: Item[]) => Promise<Result> {
  let open: { items: Item[]; result: Promise<Result> } | undefined;
  return (added) => {
    if (open && open.items.length + added.length <= max) {
      open.items.push(...added);
      return open.result;
    }
    const items = [...added];
    const result = Promise.resolve().then(() => {
      if (open?.items === items) open = undefined;
      return flush(items);
    });
    open = { items, result };
    return result;
  };
}
