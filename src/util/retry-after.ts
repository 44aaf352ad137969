import { SECOND } from "./duration.ts";

/** Reads a `Retry-After` header, in seconds or as a date, as milliseconds from now. */
export function parseRetryAfter(header: string | null | undefined): number | undefined {
  if (!header?.trim()) return undefined;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * SECOND;
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}
