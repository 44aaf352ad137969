import { DAY } from "../../../src/util/duration.ts";
import type { Bill, Stored } from "../books.ts";
import type { World } from "../world.ts";

const nanosIn = (bills: Bill[]): number => bills.reduce((sum, { nanos }) => sum + nanos, 0);

export function checkRunBudget(world: World, runId: string, family: string[]): void {
  if (world.books.parentOf(runId)) return;
  const bills = world.books.bills.filter((bill) => family.includes(bill.runId));
  const used = {
    usd: nanosIn(bills) / 1e9,
    turns: bills.filter(({ isTurn }) => isTurn).length,
    // However often one call is tried, it counts once.
    toolCalls: world.books.callsOf(family).filter(({ requests }) => requests.length > 0).length,
  };
  // Items share only the money.
  const limits = ["usd", ...(world.schedule.shape === "bulk work" ? [] : ["turns", "toolCalls"])];
  for (const limit of limits as (keyof typeof used)[]) {
    const grants = family.reduce(
      (sum, each) => sum + (world.books.grants.get(`${each} ${limit}`)?.size ?? 0),
      0,
    );
    if (used[limit] > world.schedule.budget[limit] * (1 + grants))
      world.violate("a run keeps to its budget", `${runId} used ${used[limit]} of budget.${limit}.`);
  }
}

/** Stricter than the limits, which an overrun trips only when they are nearly reached. */
export function checkReservations(world: World, runId: string, journal: Stored[]): void {
  let reserved = 0;
  for (const { entry } of journal) {
    if (entry.type === "model.requested") reserved = entry.inputTokens;
    const sent = entry.type === "model.replied" ? (entry.usage?.input ?? 0) : 0;
    if (sent > reserved)
      world.violate(
        "a request is no larger than was reserved",
        `${runId} sent ${sent} tokens for ${reserved}.`,
      );
  }
}

/** A bill from a step that spans midnight may be either day's, so every stretch of days is checked. */
export function checkDailyBudget(world: World): void {
  const { usdPerDay } = world.schedule.budget;
  if (usdPerDay === null) return;
  const dayOf = (time: number): number => Math.floor(time / DAY);
  const days = new Set(world.books.bills.flatMap(({ between }) => between.map(dayOf)));
  for (const first of days) {
    for (const last of days) {
      if (last < first) continue;
      const bills = world.books.bills.filter(
        ({ between: [from, to] }) => dayOf(from) >= first && dayOf(to) <= last,
      );
      const share = nanosIn(bills) / (Math.round(usdPerDay * 1e9) * (last - first + 1));
      if (share > 1)
        world.violate(
          "a day keeps to its budget",
          `Days ${first} to ${last} were billed ${share} of their limit.`,
        );
      if (share > 0.9 && new Set(bills.map(({ runId }) => runId)).size > 1)
        world.reach("runs share a day that is nearly spent");
    }
  }
}
