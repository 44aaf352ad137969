import { digestOf } from "../util/hash.ts";

const TIME_DIGITS = 12;

/** Sorts before the id of any run from then on. */
export const runIdAt = (time: number): string =>
  `run_${Math.max(0, time).toString(16).padStart(TIME_DIGITS, "0")}`;

/** Starts with the time, so that ids sort by age. */
export function newRunId(now: number): string {
  const random = crypto.randomUUID().replaceAll("-", "").slice(TIME_DIGITS);
  return runIdAt(now) + random;
}

export const isRunId = (text: string): boolean => /^run_[0-9a-f]{32}$/.test(text);

export const createdAt = (runId: string): number => Number.parseInt(runId.slice(4, 4 + TIME_DIGITS), 16);

/** Holds its run's id, so that no index is needed to find it. */
export const approvalId = (runId: string, number: number): string => `apr_${runId.slice(4)}_${number}`;

export function parseApprovalId(id: string): { runId: string; number: number } | undefined {
  const match = /^apr_([0-9a-f]{32})_([1-9]\d{0,8})$/.exec(id);
  return match ? { runId: `run_${match[1]}`, number: Number(match[2]) } : undefined;
}

/** Shaped as a version 4 UUID, the one form of idempotency key that every service takes. */
export function operationId(runId: string, callId: string): string {
  const hex = digestOf([runId, callId]);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
