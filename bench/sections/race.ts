import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../job.ts";
import type { Part } from "../process.ts";
import { sideBySide } from "../stats.ts";

/** Lets the last contestant's clean-up finish, so that it is not charged to the next. */
const REST_MS = 700;

/** Each contestant's median time for a job, after `warmUps` rounds that are not counted. */
export async function race<Name extends string>(
  job: Job,
  contestants: Record<Name, Part>,
  { rounds, warmUps }: { rounds: number; warmUps: number },
): Promise<Record<Name, number>> {
  const entries = Object.entries<Part>(contestants).map(([name, part]) => [
    name,
    () => sleep(REST_MS).then(() => part.ask("time", job)),
  ]);
  await sideBySide(warmUps, Object.fromEntries(entries));
  return sideBySide(rounds, Object.fromEntries(entries));
}
