export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Doubles from `firstMs` with each failure after the first, up to `maxMs`. */
export const backoff = (failures: number, firstMs: number, maxMs: number): number =>
  Math.min(firstMs * 2 ** (failures - 1), maxMs);

/** Spreads waits over a further quarter, so that runs that failed together do not return together. */
export const jitter = (ms: number): number => Math.ceil(ms * (1 + Math.random() / 4));

/** `setTimeout` fires at once when given more. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs `work` with a signal that aborts after `ms`, or when `outer` does. */
export async function withSignal<T>(
  ms: number,
  work: (signal: AbortSignal) => Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const follow = (): void => controller.abort(outer?.reason);
  const timer = setTimeout(
    () => controller.abort(new Error(`timed out after ${ms / 1000}s`)),
    Math.min(ms, MAX_TIMER_MS),
  );
  outer?.addEventListener("abort", follow);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", follow);
  }
}

/** Like `withSignal`, but rejects on time even if `work` ignores the signal. */
export function withTimeout<T>(
  ms: number,
  work: (signal: AbortSignal) => T | Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  const race = (signal: AbortSignal): Promise<T> =>
    new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      Promise.resolve(work(signal)).then(resolve, reject);
    });
  return withSignal(ms, race, outer);
}
