import { Command, InvalidArgumentError } from "commander";
import type { Schedule } from "./schedule.ts";
import { describeCounts, describeFailure, describeViolations, search } from "./search.ts";
import { simulate } from "./simulate.ts";

const PROGRESS_EVERY = 10_000;

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text))
    throw new InvalidArgumentError("Give a whole number from 1 to 999999999.");
  return Number(text);
}

const { count, seed, replay } = new Command("npm run simulate --")
  .description("Plays random schedules of faults on the run code, with a scripted model.")
  .option("--count <number>", "how many schedules", wholeNumber, 100_000)
  .option("--seed <number>", "the same seed gives the same schedules", wholeNumber, 1 + (Date.now() % 1e8))
  .option("--replay <schedule>", "print the history of one schedule, as a failure gave it")
  .parse()
  .opts<{ count: number; seed: number; replay?: string }>();

if (replay) {
  const history: string[] = [];
  const { violations } = await simulate(JSON.parse(replay) as Schedule, { history });
  console.log(`${history.join("\n")}\n\n${describeViolations(violations) || "Every assertion held."}`);
  process.exitCode = violations.length > 0 ? 1 : 0;
} else {
  console.log(`Playing ${count} schedules from seed ${seed}.`);
  let played = 0;
  const progress = (): string => `${played} schedules in ${Math.round(performance.now() / 1000)} s`;
  const found = await search(seed, count, () => ++played % PROGRESS_EVERY === 0 && console.log(progress()));
  console.log(`\nSchedules that reached each situation:\n${describeCounts(found)}\n`);
  console.log(`${progress()}. ${describeFailure(found) ?? "Every assertion held."}`);
  process.exitCode = found.failure ? 1 : 0;
}
