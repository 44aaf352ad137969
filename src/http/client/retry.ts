import { backoff, sleep } from "../../util/time.ts";
import { ApiError } from "./request.ts";

export interface Patience {
  /** How long the app may stay out of reach. A minute by default. */
  patienceMs?: number;
  /** Called once for each outage. */
  onOutage?(cause: unknown): void;
  signal?: AbortSignal;
}

const DEFAULT_PATIENCE_MS = 60_000;
const PAUSE_MS = { first: 100, max: 1000 };

const mayPass = (error: unknown): boolean =>
  !(error instanceof ApiError) || error.status >= 500 || error.status === 408 || error.status === 429;

/** Repeats a request until the app answers it. It is for reads, and for a start with an Idempotency-Key. */
export async function patiently<T>(request: () => Promise<T>, options: Patience = {}): Promise<T> {
  const { patienceMs = DEFAULT_PATIENCE_MS, onOutage, signal } = options;
  let deadline: number | undefined;
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      signal?.throwIfAborted();
      deadline ??= Date.now() + patienceMs;
      if (!mayPass(error) || Date.now() >= deadline) throw error;
      if (failures === 1) onOutage?.(error);
      await sleep(backoff(failures, PAUSE_MS.first, PAUSE_MS.max));
    }
  }
}
